#pragma once

#include <cstdint>
#include <optional>

#include "engine/control/slots.hpp"
#include "model/plan/load.hpp"

namespace inferometer::engine {

// When one lane starts each request of a stage, and when it is through. Times count from the stage's start.
class Pacer {
 public:
  struct Start {
    Duration due;
    bool held = false;  // It came due while the user's cap was full.
  };

  Pacer() = default;  // For turns, whose limits the session schedule keeps.
  Pacer(const LoadPlan& load, const StagePlan& stage, Lane lane = {});

  // For a request that the workload `planned` for then, or with no time in a closed loop. Absent while none
  // may start.
  std::optional<Start> next(std::optional<Duration> planned = {}) const;
  void on_start();
  void on_end(Duration at, bool was_sent);

  bool waits_for_ends() const { return slots_.is_limited(); }

  void stop() { is_stopped_ = true; }  // Starts nothing more.
  void let_go();                       // The same, and waits for none that is in flight.
  bool is_stopped() const { return is_stopped_; }
  bool is_done() const { return in_flight_ == 0 && !next(); }

 private:
  Slots slots_;
  bool is_closed_loop_ = false, is_stopped_ = false;
  Duration sends_until_ = Duration::max();
  std::uint64_t in_flight_ = 0;
};

}  // namespace inferometer::engine
