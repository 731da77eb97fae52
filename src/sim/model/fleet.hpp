#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/plan/fleet.hpp"
#include "sim/model/batch_scheduler.hpp"

namespace inferometer::sim {

// Replicas of the batching model behind a router, on a clock that jumps from one event to the next.
class Fleet {
 public:
  // One request. It stays where it is until it has ended or been cancelled, and may then be submitted again.
  class Job : public Scheduler::Sequence {
   public:
    void on_admission(const Admission& admission) override;
    void on_tokens_due(std::int64_t total, Instant since) override;

    // These are for one that has ended.
    Answer answer() const { return is_refused_ ? Answer::no_room : task().admission->answer; }
    std::int64_t cached_tokens() const { return cached_tokens_; }

   private:
    friend class Fleet;

    Fleet* fleet_ = nullptr;
    std::size_t replica_ = 0;
    std::int64_t cached_tokens_ = 0;
    bool is_refused_ = false;
    std::optional<Demand> to_decode_;  // While a prefill replica has it.
  };

  // `settings` has `batching`, and `detail` is not `each_token`.
  explicit Fleet(const SchedulerSettings& settings, const FleetPlan& plan = {}, Detail detail = Detail::ends);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  // Neither may lie before the last event. False if the chosen replica's queue is full.
  [[nodiscard]] bool submit(Job& job, Demand demand);
  void cancel(Job& job, Instant at);

  Instant next_event() const { return deadlines_[soonest_]; }  // Instant::max() when there is nothing to do.
  // Runs that event, and returns the jobs that it ended.
  std::span<Job* const> advance();

  std::int64_t preemptions() const;
  BatchScheduler& replica(std::size_t index) { return *replicas_[index]; }

 private:
  // A range of `replicas_`.
  struct Pool {
    std::size_t first = 0, size = 0, turn = 0;
  };

  std::size_t route(Pool& pool, const Demand& demand);
  bool send(Job& job, Pool& pool, Demand demand);
  bool hand_over(Job& job, Instant at);
  void reschedule(std::size_t replica);

  FleetPlan plan_;
  std::vector<std::unique_ptr<BatchScheduler>> replicas_;
  std::vector<Instant> deadlines_;
  std::vector<std::int64_t> loads_;  // The jobs that each has.
  std::size_t soonest_ = 0;
  Pool decode_, prefill_;
  std::vector<Job*> ended_;
};

}  // namespace inferometer::sim
