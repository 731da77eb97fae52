#include "metrics/search.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "metrics/intervals.hpp"

namespace inferometer::metrics {
namespace {

constexpr std::size_t max_points = 60;
// Above the usual, as the next run has its own luck, and the search stops at the first that has enough.
constexpr double margin_confidence = 0.99;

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
  const auto share = [&](Count count) {
    return static_cast<double>(point.figures.counts[count]) / static_cast<double>(point.figures.attempts());
  };
  // A request that was turned away and sent again has a latency without that wait.
  const std::optional<double> allowed = failures_allowed_by(targets);
  return share(Count::throttled_requests) > allowed.value_or(usual_failures) ||
         (!allowed && share(Count::failures) > usual_failures);
}

bool has_held(const Point& point) { return point.result <= PointResult::too_light; }

// The runs of one load.
struct Votes {
  int held = 0, failed = 0, passed = 0;  // A run that was only too light has held, but not passed.
  std::optional<Point> last_pass, last_failure;
  bool refuted = false;  // By a long run, which outweighs the others.
  int long_runs = 0;

  void add(const Point& point) {
    if (point.result == PointResult::pass) {
      ++passed;
      last_pass = point;
    }
    long_runs += point.confirms ? 1 : 0;
    if (has_held(point)) {
      ++held;
      return;
    }
    last_failure = point;
    // One stall of the client says nothing of the server.
    if (point.confirms && point.result == PointResult::client_limited && long_runs == 1) return;
    ++failed;
    refuted = refuted || point.confirms;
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
    if (votes.held == votes.failed && votes.long_runs == 0) return value;
  }
  if (const auto value = narrow(load, low, high)) return value;
  // One bad moment of the server's would otherwise set the answer, so the failure is repeated.
  if (high && !ballot.at(*high).refuted && ballot.at(*high).failed < 2) return high;
  return std::nullopt;
}

// The most that the server completed, if some point sent it clearly more. A queue a little above that rate
// grows too slowly for a short point to show it.
std::optional<double> capacity_in(std::span<const Point> points) {
  double most = 0;
  bool saturated = false;
  for (const Point& point : points) {
    if (has_held(point) || !point.served) continue;
    most = std::max(most, *point.served);
    // While a batch is still filling, replies end more slowly than the server can end them.
    if (point.was_stopped) continue;
    saturated = saturated || (point.result <= PointResult::overloaded && *point.served < 0.9 * point.value);
  }
  return saturated ? std::optional{most} : std::nullopt;
}

// Long runs cost time, so the steps down from those that failed grow.
double load_to_confirm(const LoadPlan& load, const Ballot& ballot, std::span<const Point> points,
                       double low) {
  const bool closed = load.type == LoadType::concurrent;
  const auto is_refuted = [](const auto& one) { return one.second.refuted; };
  double value = low;
  if (const auto refuted = std::ranges::find_if(ballot, is_refuted); refuted != ballot.end()) {
    const auto failures = static_cast<int>(std::ranges::count_if(ballot, is_refuted));
    const double step =
        std::ldexp(std::max(load.search->resolution, failures > 1 ? 0.02 : 0), (failures - 1) / 3);
    value = std::min(value, refuted->first / (1 + step));
  }
  // Far lower, it is that of a server which collapses under overload, and no guide to what it takes before.
  if (const auto capacity = capacity_in(points); !closed && capacity > 0.6 * low)
    value = std::min(value, 0.97 * *capacity);
  if (value == low) return low;
  return std::max(closed ? std::floor(value) : to_three_digits(value), load.search->min);
}

SearchOutcome outcome_of(const SearchState& state) {
  if (state.lowest_failing && state.lowest_failing->result == PointResult::client_limited)
    return SearchOutcome::client_limited;
  if (!state.best) return SearchOutcome::none_passed;
  return state.lowest_failing ? SearchOutcome::found : SearchOutcome::at_max;
}

}  // namespace

std::optional<double> unluckiest_value(const TargetResult& result, std::span<const Attempt> attempts) {
  const expr::Target& target = result.target;
  if (target.figure.metric == Metric::goodput && !target.is_ceiling() && result.value < 1) {
    const auto trials = static_cast<double>(attempts.size());
    return share_estimate(result.value.value_or(0), trials, margin_confidence).low;
  }
  const auto found =
      limits_latency(target) ? estimate(target.figure, attempts, {.level = margin_confidence}) : std::nullopt;
  if (!found) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(times_of(attempts, target.figure.metric));
  return target.is_ceiling() ? found->high.value_or(most) : found->low.value_or(least);
}

bool has_margin(const TargetResult& result, std::span<const Attempt> attempts) {
  const std::optional<double> value = unluckiest_value(result, attempts);
  return !value || result.target.is_met_by(*value);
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
  // Over a short point, a batch that is still filling looks the same.
  if (point.plan.confirms && point.figures.pace.fell_behind) return PointResult::overloaded;
  if (point.stop_reason == StopReason::hopeless) return PointResult::missed_target;
  // The slowest requests were cancelled, so the figures flatter it.
  if (point.stop_reason == StopReason::grace_expired) return PointResult::overloaded;
  if (ended_in_ramp(point.load, point.plan, point.figures)) return PointResult::client_limited;
  if (point.validity.verdict() == Verdict::invalid) return PointResult::invalid;
  const auto is_safe = [&](const TargetResult& one) { return has_margin(one, point.attempts); };
  if (point.plan.confirms && !std::ranges::all_of(point.targets, is_safe)) return PointResult::marginal;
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
    if (votes.refuted || votes.failed > votes.held) {
      high = value;
      state.lowest_failing = votes.last_failure;
      break;
    }
    if (votes.held > votes.failed) low = value;
    if (2 * votes.passed > votes.held + votes.failed) state.best = votes.last_pass;
  }
  if (points.empty() || points.back().result == PointResult::cut_short) return state;
  std::optional<double> next;
  if (const Point& last = points.back(); last.confirms && has_held(last)) {
    state.confirmed = last.result == PointResult::pass;
    state.best = state.confirmed ? std::optional{last} : std::nullopt;
  } else {
    next = choose_next(load, ballot, low, high);
    state.next_confirms = !next && state.best && load.search->stretch > 1;
    if (state.next_confirms) next = load_to_confirm(load, ballot, points, state.best->value);
  }
  if (!next) state.outcome = outcome_of(state);
  if (points.size() < max_points) state.next = next;
  return state;
}

double load_of(const StagePlan& stage) {
  if (stage.speed) return *stage.speed;
  return stage.concurrency ? static_cast<double>(*stage.concurrency) : stage.rate.value_or(0);
}

StagePlan stage_at(const StagePlan& first, double value) {
  StagePlan stage = first;
  if (first.speed) {
    stage.speed = value;
    return stage;
  }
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

StagePlan confirmation_of(StagePlan point, const SearchPlan& search) {
  point.confirms = true;
  if (point.num_requests) *point.num_requests *= search.stretch;
  if (point.duration)
    point.duration = from_seconds(std::min(to_seconds(*point.duration) * search.stretch, max_seconds));
  return point;
}

// Small enough for JSON readers that hold numbers as doubles, and for --seed.
Seed seed_of_point(Seed run, std::uint32_t stage) { return rng_for(run, "search", stage).next() >> 12U; }

}  // namespace inferometer::metrics
