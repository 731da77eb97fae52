#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "engine/control/progress.hpp"
#include "report/publisher.hpp"

namespace inferometer::run {

// What a stage is expected to come to.
struct StageGoal {
  std::size_t stages = 1;
  std::optional<std::uint64_t> requests;
  std::optional<Duration> length;
};

// Hears how a run goes, on the thread that started it.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_start() {}  // Set-up is over. From here on, a run that is stopped leaves its reports.
  virtual void on_record(const Record& /*record*/) {}
  virtual void on_progress(const engine::Progress& /*progress*/, const StageGoal& /*goal*/) {}
  virtual void on_stage_end(const StageResult& /*result*/) {}
  virtual void on_load_end() {}
  virtual void on_results(const report::SavedRun& /*results*/) {
  }  // Of several shards, for the one that merges.
  virtual bool is_short_of_memory() { return false; }  // The run then ends with an error.
};

}  // namespace inferometer::run
