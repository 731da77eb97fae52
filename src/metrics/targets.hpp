#pragma once

#include <optional>
#include <span>
#include <vector>

#include "expr/target.hpp"
#include "metrics/figures.hpp"
#include "model/plan/report.hpp"

namespace inferometer::metrics {

inline bool has_price(const ReportPlan& plan) { return plan.hourly_price || plan.token_prices; }

// What the successes cost: the servers' time at the pace, or their tokens. Absent if that is not known.
std::optional<double> bill_of(const Figures& figures, const ReportPlan& plan);

// The whole bill, for each million of `amount`. Absent without a bill or any amount.
std::optional<double> cost_per_million(std::optional<double> amount, const Figures& figures,
                                       const ReportPlan& plan);

// Absent if nothing measured it. The Stats must hold the figure's percentile.
std::optional<double> value_of(const expr::Figure& figure, const Figures& figures, const ReportPlan& plan);

// Why a target fails whatever its value.
enum class Obstacle : std::uint8_t { cut_short, failures, invalid };
constexpr auto names_of(Obstacle /*tag*/) { return name_list("cut_short", "failures", "invalid"); }

struct TargetResult {
  expr::Target target;
  std::optional<double> value;
  bool thin = false;           // A percentile with too few samples.
  std::uint64_t failures = 0;  // Requests that count as slower than any limit.
  std::optional<Obstacle> obstacle;
  std::optional<std::uint32_t> stage;  // The one that decided for a run of several.

  // A target with no data fails.
  bool passed() const { return value && !obstacle && target.is_met_by(*value); }
};

// Whether more load makes it harder to meet, unlike a floor on throughput.
bool limits_load(const expr::Target& target);

// Whether a failed request misses it.
bool limits_latency(const expr::Target& target);

// The share of requests that may fail where no target has a say in that.
constexpr double usual_failures = 0.01;
std::optional<double> failures_allowed_by(std::span<const expr::Target> targets);

// The percentile of the successes that a target reads, once failures rank as the worst. Past 100 it is a
// failure.
double percentile_for(const expr::Target& target, std::uint64_t successes, std::uint64_t failures);

// The plan's thresholds. Throws an Error for one that cannot be read.
std::vector<expr::Target> targets_of(const ReportPlan& plan);

// For one stage, whose Stats must hold each `percentile_for` up to 100.
std::vector<TargetResult> check_targets(std::span<const expr::Target> targets, const Figures& figures,
                                        const ReportPlan& plan);

// Of one target's results in the stages, the worst; or the best, if more load makes it easier.
TargetResult deciding_result(std::span<const TargetResult> stages);

bool all_passed(std::span<const TargetResult> results);

}  // namespace inferometer::metrics
