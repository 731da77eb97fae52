#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "run/observer.hpp"

namespace inferometer::console {

// How the last few seconds went.
struct Pace {
  std::optional<double> rate;    // Successes a second.
  std::optional<Duration> ttft;  // The median, of replies that have ended.
};

class PaceMeter {
 public:
  void add(const Record& record);
  Pace measure(const engine::Progress& progress);

 private:
  struct Reading {
    Duration elapsed;
    std::uint64_t succeeded;
  };

  std::deque<Reading> readings_{{0s, 0}};
  std::deque<Duration> ttfts_;  // Of the latest replies.
};

// With `columns`, a line for a terminal of that width, led by a bar; without, a plain line for a log.
std::string progress_line(const engine::Progress& progress, const run::StageGoal& goal, const Pace& pace,
                          std::optional<std::size_t> columns);

// Keeps a bar up to date on a terminal, and otherwise logs a line now and then.
class ProgressDisplay {
 public:
  void add(const Record& record) { meter_.add(record); }
  void update(const engine::Progress& progress, const run::StageGoal& goal);
  void end_stage();

 private:
  Duration shown_at_{};
  StageId stage_;
  PaceMeter meter_;
};

}  // namespace inferometer::console
