#include "metrics/steady_state.hpp"

#include <algorithm>
#include <cmath>

namespace inferometer::metrics {
namespace {

std::optional<Stats> stats_of(std::span<const Attempt> attempts, expr::Metric metric,
                              std::span<const double> percentiles) {
  Samples samples;
  for (const double time : times_of(attempts, metric)) samples.add(time);
  return samples.stats(percentiles);
}

// The exact total, times the share of it that the attempts put in the window.
std::optional<double> rate_in(const SteadyState& window, std::span<const Attempt> attempts,
                              std::optional<double> total, double (*amount)(const Attempt&)) {
  double inside = 0;
  double all = 0;
  for (const Attempt& attempt : attempts) {
    if (attempt.failed) continue;
    inside += amount(attempt) * attempt.share_within(window.start, window.end);
    all += amount(attempt);
  }
  if (!total) return std::nullopt;
  return all > 0 ? *total * inside / all / (window.end - window.start) : 0;
}

}  // namespace

std::optional<SteadyState> steady_state_of(std::span<const Attempt> attempts, const Figures& figures,
                                           Duration ramp_up, std::span<const double> percentiles) {
  const std::optional<Stats>& latencies = figures.stats[Quantity::request_latency];
  if (!latencies || attempts.empty()) return std::nullopt;
  const double latency = latencies->percentiles.at(50);
  SteadyState steady{.start = attempts.front().start + to_seconds(ramp_up) + latency,
                     .end = attempts.back().start};
  if (steady.end - steady.start <= 2 * latency) return std::nullopt;

  // They are chosen by their start. Choosing by their end would leave out the slow ones.
  const std::span inside{std::ranges::lower_bound(attempts, steady.start, {}, &Attempt::start),
                         std::ranges::upper_bound(attempts, steady.end - latency, {}, &Attempt::start)};
  steady.request_latency = stats_of(inside, expr::Metric::request_latency, percentiles);
  if (!steady.request_latency || steady.request_latency->count < 10) return std::nullopt;
  steady.ttft = stats_of(inside, expr::Metric::ttft, percentiles);
  steady.tpot = stats_of(inside, expr::Metric::tpot, percentiles);
  const double sampled = static_cast<double>(attempts.size()) / static_cast<double>(figures.attempts());
  steady.requests =
      static_cast<std::uint64_t>(std::round(static_cast<double>(steady.request_latency->count) / sampled));

  steady.requests_per_sec =
      rate_in(steady, attempts, figures.counts[Count::successes], [](const Attempt&) { return 1.0; });
  steady.input_tokens_per_sec = rate_in(steady, attempts, figures.total(Quantity::prompt_tokens),
                                        [](const Attempt& one) { return one.prompt_tokens; });
  steady.output_tokens_per_sec = rate_in(steady, attempts, figures.total(Quantity::output_tokens),
                                         [](const Attempt& one) { return one.output_tokens; });
  return steady;
}

}  // namespace inferometer::metrics
