#include "metrics/sweep.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "metrics/samples.hpp"

namespace inferometer::metrics {
namespace {

// The slope of the count over time. For replies that end in batches, it is a batch's size over its period,
// which a count over the window would exceed whenever the window had a batch at each edge.
double fitted_rate(std::span<const double> ends) {
  const auto count = static_cast<double>(ends.size());
  const double mean = std::accumulate(ends.begin(), ends.end(), 0.0) / count;
  double covariance = 0;
  double variance = 0;
  for (std::size_t i = 0; i < ends.size(); ++i) {
    covariance += (ends[i] - mean) * (static_cast<double>(i) - (count - 1) / 2);
    variance += (ends[i] - mean) * (ends[i] - mean);
  }
  return covariance / variance;
}

double rate_of_stage(const SweepPlan& sweep, double saturation, double stage) {
  // Starting from 1 would give these stages no range, or a falling one.
  if (saturation < 2) return saturation * (stage + 1) / sweep.stages;
  const double along = sweep.stages > 1 ? stage / (sweep.stages - 1) : 0;
  const double rate = sweep.spacing == SweepSpacing::linear
                          ? 1 + (saturation - 1) * along
                          : 1 + saturation - std::pow(saturation, 1 - along);
  return std::round(rate * 100) / 100;
}

}  // namespace

void Saturation::add_success(Duration start, Duration end) {
  ends_.push_back(to_seconds(end));
  first_start_ = std::min(first_start_, start);
  fastest_ = std::min(fastest_, end - start);
}

std::optional<double> Saturation::rate(double percentile) const {
  if (ends_.size() < 2) return std::nullopt;
  std::vector<double> ends = ends_;
  std::ranges::sort(ends);
  const double length = ends.back() - ends.front();
  const double fastest = to_seconds(fastest_);
  const double width = std::max(length / 2, fastest);

  constexpr int steps = 20;
  Samples rates;
  for (int step = 0; step <= steps && width <= length; ++step) {
    const double from = ends.front() + (length - width) * step / steps;
    // The slack keeps a batch at either edge whole.
    const std::span inside{std::ranges::lower_bound(ends, from - fastest / 4),
                           std::ranges::upper_bound(ends, from + width + fastest / 4)};
    // One batch alone has no slope to speak of.
    if (inside.size() >= 2 && inside.back() - inside.front() > fastest / 2) rates.add(fitted_rate(inside));
  }
  if (const auto stats = rates.stats(std::array{percentile})) return stats->percentiles.at(percentile);
  const double whole = ends.back() - to_seconds(first_start_);
  return whole > 0 ? std::optional{static_cast<double>(ends.size()) / whole} : std::nullopt;
}

std::vector<StagePlan> sweep_stages(const SweepPlan& sweep, double saturation_rate) {
  std::vector<StagePlan> stages;
  for (std::uint32_t stage = 0; stage < sweep.stages; ++stage) {
    const double rate = rate_of_stage(sweep, saturation_rate, stage);
    const double count = std::floor(rate * to_seconds(sweep.stage_duration) + 1e-9);
    stages.push_back({.rate = rate,
                      .num_requests = static_cast<std::uint64_t>(std::max(count, 1.0)),
                      .duration = sweep.stage_duration});
  }
  return stages;
}

}  // namespace inferometer::metrics
