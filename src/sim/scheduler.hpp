#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <queue>
#include <vector>

#include "core/time.hpp"
#include "net/timer_queue.hpp"

namespace inferometer::sim {

// Decides when each request gets a slot and when its tokens are due. It reads no clock and does no I/O.
// Its times follow from arrivals alone, so calling `advance` late delays tokens but moves no deadline.
class Scheduler {
 public:
  struct Limits {
    Duration time_to_first_token{}, inter_token_latency{};
    std::int64_t slots = 1, queue_length = 0;
  };

  struct Demand {
    Instant arrival;
    std::int64_t tokens = 1;
    bool streamed = true;  // If not, all tokens are announced with the last.
  };

  // It must be finished or cancelled before it is destroyed, and outlive its own calls.
  class Sequence {
   public:
    explicit Sequence(Scheduler& scheduler);
    virtual ~Sequence() = default;

    virtual void on_admitted(Instant at, Instant first_token_due) = 0;
    virtual void on_tokens_due(std::int64_t total) = 0;

   private:
    friend class Scheduler;
    Demand demand_;
    Instant first_token_due_;
    net::Timer next_token_;  // Set while it holds a slot.
    std::optional<std::list<Sequence*>::iterator> place_in_queue_;
  };

  explicit Scheduler(const Limits& limits) : limits_{limits}, unused_slots_{limits.slots} {}

  // False if the queue is full. Sequences are called from `advance` only.
  [[nodiscard]] bool submit(Sequence& sequence, const Demand& demand);
  // Does nothing to a sequence that has finished or was never submitted.
  void cancel(Sequence& sequence, Instant at);

  void advance(Instant time);
  Instant next_deadline() const;  // Instant::max() when there is nothing to do.

 private:
  std::int64_t free_slots() const { return unused_slots_ + std::ssize(free_since_); }
  Instant next_admission() const;
  void admit_next();
  void release_tokens(Sequence& sequence);
  Instant deadline_of(const Sequence& sequence, std::int64_t token) const;

  Limits limits_;
  Instant time_;
  net::TimerQueue running_;
  std::list<Sequence*> waiting_;  // By arrival.
  std::int64_t unused_slots_;
  // A request that is read late must not start before its slot came free.
  std::priority_queue<Instant, std::vector<Instant>, std::greater<>> free_since_;
};

}  // namespace inferometer::sim
