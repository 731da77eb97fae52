#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <vector>

#include "base/time.hpp"
#include "model/plan/load.hpp"

namespace inferometer::engine {

// How many requests one I/O thread may have in flight in a stage, and from when. It reads no clock.
class Slots {
 public:
  Slots() = default;
  // The stage's concurrency, or the user's cap, is dealt out over the shards and threads so that the shares
  // add up.
  Slots(const LoadPlan& load, const StagePlan& stage, Instant start, int thread, int threads);

  // Since when a request may start; in a closed loop, that is its due time. Absent while none may.
  std::optional<Instant> free_since() const;
  void occupy();
  // A closed loop waits `rest` before it uses the slot again.
  void release(Instant at, Duration rest = {});

 private:
  bool closed_loop_ = false;
  Instant open_loop_free_since_;
  Instant stop_ = Instant::max();
  std::int64_t open_loop_free_ = 0;
  std::priority_queue<Instant, std::vector<Instant>, std::greater<>> free_;
};

}  // namespace inferometer::engine
