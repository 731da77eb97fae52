#include "sim/model/fit/trial.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sim/model/fit/replay.hpp"
#include "sim/model/uncertainty.hpp"

namespace inferometer::sim {
namespace {

// By how much the means of one run usually differ from the best that the model can do.
constexpr double ttft_noise = 0.065;
constexpr double tpot_noise = 0.018;

constexpr double nudge = 1.04;

double gain(std::optional<double> before, std::optional<double> nudged) {
  return before && nudged ? std::clamp(std::log(*nudged / *before) / std::log(nudge), 1.0, 30.0) : 1;
}

double log_ratio(double value, double base) { return value > 0 && base > 0 ? std::log(value / base) : 0; }

}  // namespace

double Trial::Tangent::waiting(const StepCost& cost, const EntryDelay& entry) const {
  double lift = 0;
  for (std::size_t i = 0; i < likenesses.size(); ++i) lift += likenesses[i] * entry.by_load[i].weight;
  return entry.seconds(cohort.load.prompt_tokens, lift) + ttft.seconds(cost);
}

Trial::Trial(const TimesPrior& prior, std::span<const Point> points, Profile form, Vector start)
    : prior_{&prior},
      points_{points},
      form_{std::move(form)},
      is_fresh_{start.empty()},
      best_{replay_at(is_fresh_ ? Vector(prior.size()) : std::move(start))},
      misfit_{surprise(best_.unknowns, residuals(best_.tangents, best_.unknowns))} {}

// Requests meet other steps once the times change, so a move may overshoot, and later ones go half way.
void Trial::improve(int rounds) {
  Estimate latest = best_;
  for (int round = 0; round < rounds; ++round) {
    const Vector before = latest.unknowns;
    // From far away, every point would pass for an outlier.
    if (std::exchange(is_fresh_, false)) {
      for (const double doubt : {8.0, 3.0}) latest.unknowns = solve(latest, doubt);
    }
    Vector next = solve(latest);
    for (std::size_t i = 0; round >= 2 && i < next.size(); ++i) next[i] = (next[i] + before[i]) / 2;
    latest = replay_at(std::move(next));
    const double misfit = surprise(latest.unknowns, residuals(latest.tangents, latest.unknowns));
    if (misfit >= misfit_) continue;
    misfit_ = misfit;
    best_ = latest;
  }
}

Profile Trial::without(std::size_t first, std::size_t stride) const {
  Estimate rest = best_;
  std::erase_if(rest.tangents, [&](const Tangent& tangent) { return tangent.point % stride == first; });
  return profile_of(solve(rest));
}

Profile Trial::profile_of(const Vector& unknowns) const {
  Profile profile = form_;
  profile.scheduler.batching->cost = prior_->cost(unknowns);
  profile.scheduler.batching->entry = prior_->entry(unknowns);
  return profile;
}

Trial::Estimate Trial::replay_at(Vector unknowns) {
  const Profile profile = profile_of(unknowns);
  const Batching& batching = *profile.scheduler.batching;
  Estimate estimate{std::move(unknowns)};
  for (std::size_t index = 0; index < points_.size(); ++index) {
    const Point& point = points_[index];
    const Replayed found = replay(point, profile, true);
    const Replayed slower = point.is_open_loop() ? replay(point, scaled(profile, nudge)) : Replayed{};
    work_ += found.work + slower.work;
    for (std::size_t i = 0; const Cohort& cohort : point.cohorts()) {
      const Replayed::OfCohort& own = found.cohorts[i];
      Tangent tangent{index, cohort, prior_->likenesses(cohort.load), own.mean, own.ttft, own.tpot};
      tangent.ttft_parts = tangent.waiting(batching.cost, batching.entry);
      tangent.tpot_parts = tangent.tpot.seconds(batching.cost);
      if (point.is_open_loop()) {
        tangent.ttft_gain = gain(own.mean.ttft, slower.cohorts[i].mean.ttft);
        tangent.tpot_gain = gain(own.mean.tpot, slower.cohorts[i].mean.tpot);
      }
      estimate.tangents.push_back(std::move(tangent));
      ++i;
    }
  }
  return estimate;
}

Vector Trial::residuals(std::span<const Tangent> tangents, const Vector& unknowns, double doubt) const {
  const StepCost cost = prior_->cost(unknowns);
  const EntryDelay entry = prior_->entry(unknowns);
  Vector found;
  for (const Tangent& tangent : tangents) {
    const Cohort& cohort = tangent.cohort;
    const double slowing = log_ratio(tangent.tpot.seconds(cost), tangent.tpot_parts);
    if (cohort.measured.tpot && tangent.replayed.tpot) {
      const double miss =
          log_ratio(*tangent.replayed.tpot, *cohort.measured.tpot) + tangent.tpot_gain * slowing;
      found.push_back(miss /
                      (doubt * std::hypot(tpot_noise * std::sqrt(tangent.tpot_gain), cohort.tpot_noise / 2)));
    }
    if (cohort.measured.ttft && tangent.replayed.ttft) {
      const double miss = log_ratio(*tangent.replayed.ttft, *cohort.measured.ttft) +
                          log_ratio(tangent.waiting(cost, entry), tangent.ttft_parts) +
                          (tangent.ttft_gain - 1) * slowing;
      // TPOT leads, as it depends less on the limits being right.
      found.push_back(miss / (doubt * std::sqrt(doubt) *
                              std::hypot(ttft_noise * std::sqrt(tangent.ttft_gain), cohort.ttft_noise / 2)));
    }
  }
  return found;
}

Vector Trial::solve(const Estimate& from, double doubt) const {
  return least_surprising([&](const Vector& unknowns) { return residuals(from.tangents, unknowns, doubt); },
                          from.unknowns);
}

}  // namespace inferometer::sim
