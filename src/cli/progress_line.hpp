#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/time.hpp"
#include "engine/engine.hpp"

namespace inferometer::cli {

// What a stage is expected to come to.
struct StageGoal {
  std::size_t stages = 1;
  std::optional<std::uint64_t> requests;
  std::optional<Duration> length;
};

// With `columns`, a line for a terminal of that width, led by a bar; without, a plain line for a log.
std::string progress_line(const engine::Progress& progress, const StageGoal& goal,
                          std::optional<std::size_t> columns);

// Keeps a bar up to date on a terminal, and otherwise logs a line now and then.
class ProgressDisplay {
 public:
  void update(const engine::Progress& progress, const StageGoal& goal);
  void end_stage();

 private:
  Duration shown_at_{};
};

}  // namespace inferometer::cli
