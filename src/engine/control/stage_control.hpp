#pragma once

#include <cstdint>
#include <optional>

#include "engine/control/progress.hpp"
#include "engine/control/stage_watch.hpp"
#include "engine/control/transport.hpp"
#include "model/plan.hpp"

namespace inferometer::engine {

// Decides when one stage ends, and how. It is fed records and instants, and reads no clock.
class StageControl {
 public:
  struct Setup {
    StageId own, reported;
    std::optional<std::uint64_t> requests;  // Of all shards. Absent where only a duration limits them.
    std::optional<Duration> admits_until;   // For sessions.
  };

  // `plan` must outlive this. Times count from the run's anchor.
  StageControl(const Plan& plan, const Setup& setup, Duration start);

  void add(const Record& record);
  // Call these two in turn, many times a second.
  const Progress& observe(Duration now, const Activity& activity);
  Order decide();

  // The run is stopping. With grace, the replies that are on their way get `load.teardown_grace`.
  void interrupt(Status status, bool with_grace);

  // Its status, reason and start.
  const StageResult& result() const { return result_; }
  // Whether a stage of this length would have needed a request that could not be built. A timed one builds
  // ahead of what it sends.
  bool needs_all_at(Duration length) const { return length < planned_end_.value_or(Duration::max()); }

 private:
  void cut_off(Status status, bool with_grace);
  void check_limits();
  void time_drain();
  bool has_warmup_drained();

  const Plan& plan_;
  const LoadPlan& load_;
  StageWatch watch_;
  StageResult result_;
  Progress progress_;
  Activity activity_;
  bool has_started_more_ = false, warned_of_drain_ = false;
  // These count from the stage's start.
  std::optional<Duration> planned_end_, sending_ends_, timeout_, drain_ends_, all_sent_at_;
  Duration idle_at_{}, cancel_at_ = Duration::max();
};

}  // namespace inferometer::engine
