#pragma once

#include <functional>
#include <queue>
#include <vector>

#include "sim/model/scheduler.hpp"

namespace inferometer::sim {

// Each sequence holds a slot from start to finish, and waits set delays for its tokens.
class DelayScheduler final : public Scheduler {
 public:
  explicit DelayScheduler(const SchedulerSettings& settings);

  Instant next_deadline() const override;
  Instant next_waking() const override;

 private:
  void run_until(Instant time) override;
  void forget(Task& task, Instant at) override;

  WaitingQueue::Turn next_turn() const;
  Instant next_token() const { return due_.empty() ? Instant::max() : due_.begin()->first; }
  void admit(Task& task, Instant at);
  void release_token(Instant time);
  Duration first_token_delay(Task& task, std::int64_t cached_tokens) const;
  double load_factor(std::int64_t others) const;

  Timetable due_;  // The running, by their next token.
  Instant rested_at_;
  std::int64_t unused_slots_;
  // A request that is read late must not start before its slot came free.
  std::priority_queue<Instant, std::vector<Instant>, std::greater<>> free_since_;
};

}  // namespace inferometer::sim
