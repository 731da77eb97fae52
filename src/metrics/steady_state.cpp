#include "metrics/steady_state.hpp"

#include <algorithm>
#include <cmath>

namespace inferometer::metrics {
namespace {

std::optional<Stats> stats_of(std::span<const Attempt> attempts, Metric metric,
                              std::span<const double> percentiles) {
  Samples samples;
  for (const double time : times_of(attempts, metric)) samples.add(time);
  return samples.stats(percentiles);
}

}  // namespace

std::optional<SteadyState> steady_state_of(std::span<const Attempt> attempts, const Figures& figures,
                                           Duration ramp_up, std::span<const double> percentiles) {
  const std::optional<Stats>& latencies = figures.stats[Metric::request_latency];
  if (!latencies || attempts.empty()) return std::nullopt;
  const double latency = latencies->percentiles.at(50);
  SteadyState steady{.start = attempts.front().start + to_seconds(ramp_up) + latency,
                     .end = attempts.back().start};
  if (steady.end - steady.start <= 2 * latency) return std::nullopt;

  // They are chosen by their start. Choosing by their end would leave out the slow ones.
  const std::span inside{std::ranges::lower_bound(attempts, steady.start, {}, &Attempt::start),
                         std::ranges::upper_bound(attempts, steady.end - latency, {}, &Attempt::start)};
  steady.request_latency = stats_of(inside, Metric::request_latency, percentiles);
  if (!steady.request_latency || steady.request_latency->count < 10) return std::nullopt;
  steady.ttft = stats_of(inside, Metric::ttft, percentiles);
  steady.tpot = stats_of(inside, Metric::tpot, percentiles);
  const double sampled = static_cast<double>(attempts.size()) / static_cast<double>(figures.attempts());
  steady.requests =
      static_cast<std::uint64_t>(std::round(static_cast<double>(steady.request_latency->count) / sampled));
  return steady;
}

}  // namespace inferometer::metrics
