#include "sim/model/fit/times.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "sim/model/fit/exposure.hpp"

namespace inferometer::sim {
namespace {

enum Unknown : std::uint8_t {
  base_step,
  prefill_token,
  prefill_launch,
  launch_overlap,
  prefill_pair,
  decode_token,
  context_token,
  batch_slope,
  entry_fixed,
  entry_token,
  first_batch_wiggle
};

constexpr std::size_t first_bump = first_batch_wiggle + batch_knots - 1;
constexpr std::size_t most_bumps = 12;

// Lognormal around `usual`, with tails long enough for servers that are not on a GPU.
double around(double usual, double deviation, double unknown) {
  const double stretched = unknown + unknown * unknown * unknown / 20;
  return usual * std::exp(std::clamp(deviation * stretched, -12.0, 9.0));
}

double quickest_step(std::span<const Point> points) {
  double tpot = 100;
  double ttft = 100;
  for (const Point& point : points) {
    tpot = std::min(tpot, point.measured.tpot.value_or(tpot));
    ttft = std::min(ttft, point.measured.ttft.value_or(ttft));
  }
  return std::max(tpot < 100 ? tpot : ttft / 5, 1e-5);
}

std::vector<LogLoad> places_of_bumps(std::span<const Point> points) {
  std::vector<Load> loads(points.size());
  std::ranges::transform(points, loads.begin(), &Point::load);
  std::vector<LogLoad> places;
  for (const std::size_t index : spread_over(loads, most_bumps)) places.emplace_back(loads[index]);
  return places;
}

std::vector<Vector> covariance_of(const std::vector<LogLoad>& places) {
  std::vector<Vector> rows;
  for (const LogLoad& place : places) {
    Vector& row = rows.emplace_back();
    for (const LogLoad& other : places) row.push_back(place.likeness(other) + (&place == &other ? 0.01 : 0));
  }
  return rows;
}

}  // namespace

TimesPrior::TimesPrior(std::span<const Point> points)
    : step_{quickest_step(points)},
      bumps_{places_of_bumps(points)},
      bump_covariance_{covariance_of(bumps_)} {}

std::size_t TimesPrior::size() const { return first_bump + bumps_.size(); }

// The usual values are ratios that hold across GPUs, since arithmetic and memory have grown together.
StepCost TimesPrior::cost(const Vector& unknowns) const {
  StepCost cost;
  cost.per_prefill_token = around(0.004 * step_, 1, unknowns[prefill_token]);
  cost.per_prefill_pair = around(cost.per_prefill_token / 40'000, 0.9, unknowns[prefill_pair]);
  cost.per_decode_token = around(0.7 * cost.per_prefill_token, 0.8, unknowns[decode_token]);
  cost.per_context_token = around(1.4e-6 * step_, 0.5, unknowns[context_token]);

  // A larger batch wakes more experts, and changes kernels, so each doubling adds a share of its own.
  const double slope = std::min(around(0.03, 1.1, unknowns[batch_slope]), 0.7);
  Vector rises(batch_knots);
  for (std::size_t i = 1; i < batch_knots; ++i)
    rises[i] = rises[i - 1] + slope + 0.028 * unknowns[first_batch_wiggle + i - 1];
  const double at_four = around(0.9 * step_, 0.5, unknowns[base_step]);
  for (const double rise : rises) cost.by_batch.push_back(at_four * std::exp(rise - rises[2]));
  cost.overhead = std::ranges::min(cost.by_batch);
  for (double& seconds : cost.by_batch) seconds -= cost.overhead;

  // A step with prompts launches its kernels one by one, which a long prompt's arithmetic may hide.
  const double launch = around(1.3 * step_, 1.3, unknowns[prefill_launch]);
  const double hidden = 1 / (1 + std::exp(-0.7 - 2 * unknowns[launch_overlap]));
  for (double tokens = 1; cost.by_prefill.size() < prefill_knots; tokens *= 2) {
    const double arithmetic = cost.per_prefill_token * tokens;
    const double longer = std::sqrt(std::hypot(launch * launch, arithmetic * arithmetic));
    cost.by_prefill.push_back((1 - hidden) * launch + hidden * std::max(longer - arithmetic, 0.0));
  }
  return cost;
}

EntryDelay TimesPrior::entry(const Vector& unknowns) const {
  EntryDelay entry{.fixed = from_seconds(std::min(around(1.5 * step_, 1, unknowns[entry_fixed]), 3600.0)),
                   .per_token = around(3e-6, 1.1, unknowns[entry_token])};
  const Vector weights = bump_covariance_.backward({unknowns.begin() + first_bump, unknowns.end()});
  for (std::size_t i = 0; i < bumps_.size(); ++i) entry.by_load.push_back({bumps_[i], weights[i]});
  return entry;
}

Vector TimesPrior::likenesses(const Load& load) const {
  Vector found;
  for (const LogLoad& bump : bumps_) found.push_back(bump.likeness(LogLoad{load}));
  return found;
}

}  // namespace inferometer::sim
