#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "metrics/series.hpp"
#include "metrics/targets.hpp"
#include "metrics/validity.hpp"
#include "model/run_info.hpp"

// The search for the highest load that meets a set of targets, as a function of the points tried so far.
namespace inferometer::metrics {

enum class PointResult : std::uint8_t {
  pass,
  too_light,  // Missed only targets that more load makes easier.
  missed_target,
  marginal,  // Met a target so narrowly that another run may not.
  overloaded,
  many_failures,
  invalid,
  client_limited,
  cut_short
};
constexpr auto names_of(PointResult /*tag*/) {
  return name_list("pass", "too_light", "missed_target", "marginal", "overloaded", "many_failures", "invalid",
                   "client_limited", "cut_short");
}

// The run that confirms an answer is this many times as long as a point.
constexpr std::uint32_t confirmation_stretch = 10;

// The far end of the interval of a target's figure, if it has one, and whether the target is met there too.
std::optional<double> unluckiest_value(const TargetResult& result, std::span<const Attempt> attempts);
bool has_margin(const TargetResult& result, std::span<const Attempt> attempts);

// Whether a closed loop stopped sending before its last slot had opened.
bool ended_in_ramp(const LoadPlan& load, const StagePlan& plan, const Figures& figures);

struct PointEvidence {
  const LoadPlan& load;
  const StagePlan& plan;
  Status status;
  std::optional<StopReason> stop_reason;
  const Figures& figures;
  const Validity& validity;
  std::span<const TargetResult> targets;
  std::span<const Attempt> attempts;  // Only a long run needs them.
};

PointResult judge_point(const PointEvidence& point);

struct Point {
  std::uint32_t stage = 0;
  double value = 0;  // A rate, a concurrency or a trace's speed.
  PointResult result = PointResult::pass;
  bool confirms = false;
  std::optional<double> served;  // Requests a second, if it was long enough to sustain a rate.
  bool was_stopped = false;      // As soon as it was clear that it would fail.
};

enum class SearchOutcome : std::uint8_t { found, none_passed, client_limited, at_max, incomplete };
constexpr auto names_of(SearchOutcome /*tag*/) {
  return name_list("found", "none_passed", "client_limited", "at_max", "incomplete");
}

struct SearchState {
  SearchOutcome outcome = SearchOutcome::incomplete;
  std::optional<double> next;  // The load to try now. Absent once the search is over.
  bool next_confirms = false;
  // Each is the last run of its load with that result.
  std::optional<Point> best, lowest_failing;
  bool confirmed = false;  // The best load passed its long run.
};

// `load` has a search. With no points, there is no next one either: the config gives the first.
SearchState assess_search(const LoadPlan& load, std::span<const Point> points);

double load_of(const StagePlan& stage);

// The first stage, under another load.
StagePlan stage_at(const StagePlan& first, double value);

// The long run at a point's load.
StagePlan confirmation_of(StagePlan point, const SearchPlan& search);

Seed seed_of_point(Seed run, std::uint32_t stage);

}  // namespace inferometer::metrics
