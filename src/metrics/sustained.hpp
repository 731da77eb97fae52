#pragma once

#include <optional>
#include <span>

#include "base/time.hpp"
#include "metrics/figures.hpp"
#include "metrics/series.hpp"

// A stage between its ramp and its drain: its rate and latencies. See docs/explanation/measurement.md.
namespace inferometer::metrics {

struct Sending {
  bool on_schedule = false;  // No reply had a say in when a request started.
  bool was_cut = false;      // Requests were still running at the end, and are not among the attempts.
  Duration ramp_up{};
  std::optional<Duration>
      length;  // Of a closed loop that time ended, and in which a frozen server starts none.
  std::optional<Duration> drain;  // For sessions, whose requests go on starting while they drain.
};

// `attempts` are those of `figures`, or a sample of them, in order. Absent if the stage was too short.
std::optional<Pace> sustained_pace(std::span<const Attempt> attempts, const Figures& figures,
                                   const Sending& sending);

// A stage's latencies without its ramp and its drain. Times are seconds.
struct SteadyState {
  double start = 0, end = 0;
  std::uint64_t requests = 0;  // Behind the three Stats.
  std::optional<Stats> request_latency, ttft, tpot;
};

// `attempts` are those of `figures`, or a sample of them, in order. Absent if the stage was too short.
std::optional<SteadyState> steady_state_of(std::span<const Attempt> attempts, const Figures& figures,
                                           Duration ramp_up, std::span<const double> percentiles);

}  // namespace inferometer::metrics
