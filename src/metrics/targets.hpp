#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/plan/report.hpp"
#include "expr/target.hpp"
#include "metrics/figures.hpp"

namespace inferometer::metrics {

// What a million of `amount` cost, at the rate of `figures`. Absent without a price or any amount.
std::optional<double> cost_per_million(std::optional<double> amount, const Figures& figures,
                                       const ReportPlan& plan);

// Absent if nothing measured it. The Stats must hold the figure's percentile.
std::optional<double> value_of(const expr::Figure& figure, const Figures& figures, const ReportPlan& plan);

struct TargetResult {
  expr::Target target;
  std::optional<double> value;
  bool thin = false;       // A percentile with too few samples.
  bool cut_short = false;  // The value may lack the slowest requests.

  // A target with no data fails, as does one with only a part.
  bool passed() const { return value && !cut_short && target.is_met_by(*value); }
};

// The plan's thresholds. Throws an Error for one that cannot be read.
std::vector<expr::Target> targets_of(const ReportPlan& plan);

std::vector<TargetResult> check_targets(std::span<const expr::Target> targets, const Figures& figures,
                                        const ReportPlan& plan);

bool all_passed(std::span<const TargetResult> results);

}  // namespace inferometer::metrics
