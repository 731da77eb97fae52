#pragma once

#include <optional>
#include <span>

#include "base/time.hpp"
#include "metrics/figures.hpp"
#include "metrics/series.hpp"

namespace inferometer::metrics {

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
