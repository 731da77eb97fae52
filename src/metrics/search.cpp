#include "metrics/search.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

namespace inferometer::metrics {
namespace {

constexpr std::size_t max_points = 60;

bool has_reason(const Validity& validity, std::string_view code, Verdict at_least = Verdict::warning) {
  return std::ranges::any_of(validity.reasons, [&](const Reason& reason) {
    return reason.code.starts_with(code) && reason.verdict >= at_least;
  });
}

bool is_client_limited(const PointEvidence& point, bool missed) {
  const std::optional<std::int64_t>& cap = point.load.max_in_flight;
  return has_reason(point.validity, "client_", Verdict::invalid) ||
         has_reason(point.validity, "capped", Verdict::invalid) || (cap && point.plan.concurrency > cap) ||
         (missed && has_reason(point.validity, "client_cpu"));
}

bool has_many_failures(const PointEvidence& point) {
  std::vector<expr::Target> targets(point.targets.size());
  std::ranges::transform(point.targets, targets.begin(), &TargetResult::target);
  const auto allowed = failures_allowed(targets);
  return allowed && static_cast<double>(point.figures.counts[Count::failures]) >
                        *allowed * static_cast<double>(point.figures.attempts());
}

// The runs of one load.
struct Votes {
  int held = 0, failed = 0, passed = 0;  // A run that was only too light has held, but not passed.
  std::optional<Point> last_pass, last_failure;

  void add(const Point& point) {
    if (point.result == PointResult::pass) {
      ++passed;
      last_pass = point;
    }
    if (point.result <= PointResult::too_light) {
      ++held;
    } else {
      ++failed;
      last_failure = point;
    }
  }
};

using Ballot = std::map<double, Votes>;

double to_three_digits(double value) {
  const double scale = std::pow(10, 2 - std::floor(std::log10(value)));
  return std::round(value * scale) / scale;
}

// A load between the highest that held and the lowest that failed, either of which may be unknown.
std::optional<double> narrow(const LoadPlan& load, std::optional<double> low, std::optional<double> high) {
  const SearchPlan& plan = *load.search;
  if (!high) return low < plan.max ? std::optional{std::min(*low * 2, plan.max)} : std::nullopt;
  const double middle = (low.value_or(0) + *high) / 2;
  const double value = load.type == LoadType::concurrent ? std::floor(middle) : to_three_digits(middle);
  if (!low) return high > plan.min ? std::optional{std::max(value, plan.min)} : std::nullopt;
  const bool is_close = *high <= *low * (1 + plan.resolution) || value <= *low || value >= *high;
  return is_close ? std::nullopt : std::optional{value};
}

std::optional<double> choose_next(const LoadPlan& load, const Ballot& ballot, std::optional<double> low,
                                  std::optional<double> high) {
  for (const auto& [value, votes] : ballot) {
    if (votes.held == votes.failed) return value;
  }
  if (const auto value = narrow(load, low, high)) return value;
  // One bad moment of the server's would otherwise set the answer, so the failure is confirmed too.
  if (low && ballot.at(*low).held < 2) return low;
  if (high && ballot.at(*high).failed < 2) return high;
  return std::nullopt;
}

SearchOutcome outcome_of(const SearchState& state) {
  if (state.lowest_failing && state.lowest_failing->result == PointResult::client_limited)
    return SearchOutcome::client_limited;
  if (!state.best) return SearchOutcome::none_passed;
  return state.lowest_failing ? SearchOutcome::found : SearchOutcome::at_max;
}

}  // namespace

bool limits_load(const expr::Target& target) {
  const expr::Metric metric = target.figure.metric;
  return target.is_ceiling() ? !is_cost(metric) : !is_rate(metric);
}

std::optional<double> failures_allowed(std::span<const expr::Target> targets) {
  const bool has_own =
      std::ranges::any_of(targets, [](const expr::Target& one) { return is_share(one.figure.metric); });
  return has_own ? std::nullopt : std::optional{0.1};
}

bool ended_in_ramp(const LoadPlan& load, const StagePlan& plan, const Figures& figures) {
  if (!plan.concurrency) return false;
  return figures.windows.starts < to_seconds(load.ramp_up) * (1 - 1 / static_cast<double>(*plan.concurrency));
}

PointResult judge_point(const PointEvidence& point) {
  if (point.status != Status::completed && !point.stop_reason) return PointResult::cut_short;
  const bool missed = std::ranges::any_of(
      point.targets, [](const TargetResult& one) { return !one.passed() && limits_load(one.target); });
  if (is_client_limited(point, missed)) return PointResult::client_limited;
  if (has_many_failures(point)) return PointResult::many_failures;
  if (missed) return PointResult::missed_target;
  if (has_reason(point.validity, "overloaded")) return PointResult::overloaded;
  if (point.stop_reason == StopReason::hopeless) return PointResult::missed_target;
  // The slowest requests were cancelled, so the figures flatter it.
  if (point.stop_reason == StopReason::grace_expired) return PointResult::overloaded;
  if (ended_in_ramp(point.load, point.plan, point.figures)) return PointResult::client_limited;
  return all_passed(point.targets) ? PointResult::pass : PointResult::too_light;
}

SearchState assess_search(const LoadPlan& load, std::span<const Point> points) {
  Ballot ballot;
  for (const Point& point : points) {
    if (point.result != PointResult::cut_short) ballot[point.value].add(point);
  }
  SearchState state;
  std::optional<double> low;
  std::optional<double> high;
  for (const auto& [value, votes] : ballot) {
    if (votes.failed > votes.held) {
      high = value;
      state.lowest_failing = votes.last_failure;
      break;
    }
    if (votes.held > votes.failed) low = value;
    if (2 * votes.passed > votes.held + votes.failed) {
      state.best = votes.last_pass;
      state.confirmed = votes.passed >= 2;
    }
  }
  if (points.empty() || points.back().result == PointResult::cut_short) return state;
  const std::optional<double> next = choose_next(load, ballot, low, high);
  if (!next) state.outcome = outcome_of(state);
  if (points.size() < max_points) state.next = next;
  return state;
}

double load_of(const StagePlan& stage) {
  return stage.concurrency ? static_cast<double>(*stage.concurrency) : stage.rate.value_or(0);
}

StagePlan stage_at(const StagePlan& first, double value) {
  StagePlan stage = first;
  if (first.concurrency) {
    constexpr std::uint64_t rounds = 5;
    stage.concurrency = static_cast<std::int64_t>(value);
    if (first.num_requests)
      stage.num_requests = std::max(*first.num_requests, rounds * static_cast<std::uint64_t>(value));
    return stage;
  }
  const double fewest = std::min(static_cast<double>(first.num_requests.value()), 20.0);
  const double count = std::max(std::round(value * to_seconds(first.duration.value())), fewest);
  stage.rate = value;
  stage.num_requests = static_cast<std::uint64_t>(count);
  stage.duration = from_seconds(std::min(count / value, max_seconds));
  return stage;
}

// Small enough for JSON readers that hold numbers as doubles, and for --seed.
Seed seed_of_point(Seed run, std::uint32_t stage) { return rng_for(run, "search", stage).next() >> 12U; }

}  // namespace inferometer::metrics
