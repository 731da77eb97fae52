#include "metrics/targets.hpp"

#include <algorithm>
#include <tuple>

namespace inferometer::metrics {
namespace {

// What a share, a rate or a cost is of.
std::optional<double> amount_of(Metric metric, const Figures& figures) {
  // Without a success, no limit applied and no request was good.
  const bool has_goodput = figures.goodput.applies() || figures.counts[Count::successes] == 0;
  switch (metric) {
    case Metric::error_rate:
      return figures.counts[Count::failures];
    case Metric::requests_per_sec:
      return figures.counts[Count::successes];
    case Metric::goodput:
    case Metric::request_goodput:
      return has_goodput ? std::optional<double>{figures.goodput.good_requests} : std::nullopt;
    case Metric::token_goodput:
      return has_goodput ? figures.good_tokens() : std::nullopt;
    case Metric::input_tokens_per_sec:
      return figures.total(Metric::prompt_tokens);
    case Metric::output_tokens_per_sec:
    case Metric::cost_per_million_output_tokens:
      return figures.total(Metric::output_tokens);
    default:
      return figures.total_tokens();
  }
}

TargetResult check_target(const expr::Target& target, const Figures& figures, const ReportPlan& plan,
                          double allowed) {
  TargetResult result{.target = target};
  expr::Figure figure = target.figure;
  if (limits_latency(target)) {
    result.failures = figures.counts[Count::failures];
    const double percentile = percentile_for(target, figures.counts[Count::successes], result.failures);
    // A mean has no rank for a failure to take.
    const bool too_many = figure.is_mean ? static_cast<double>(result.failures) >
                                               allowed * static_cast<double>(figures.attempts())
                                         : percentile > 100;
    if (too_many) result.obstacle = Obstacle::failures;
    if (!too_many) figure.percentile = percentile;
  }
  result.value = value_of(figure, figures, plan);
  result.thin = result.value && is_distribution(figure.metric) &&
                is_thin(target.figure.percentile, figures.samples(figure.metric));
  return result;
}

}  // namespace

std::optional<double> bill_of(const Figures& figures, const ReportPlan& plan) {
  if (plan.hourly_price && figures.pace.seconds > 0) return *plan.hourly_price * figures.pace.seconds / 3600;
  const auto& prices = plan.token_prices;
  const auto prompt = figures.total(Metric::prompt_tokens);
  if (!prices || !prompt) return std::nullopt;
  // Embeddings have no output to count, and no price for it.
  const auto output = prices->output > 0 ? figures.total(Metric::output_tokens) : 0;
  if (!output) return std::nullopt;
  const double cached = std::min(figures.total(Quantity::cached_tokens).value_or(0), *prompt);
  return ((*prompt - cached) * prices->input + cached * prices->cached_input + *output * prices->output) /
         1e6;
}

std::optional<double> cost_per_million(std::optional<double> amount, const Figures& figures,
                                       const ReportPlan& plan) {
  const std::optional<double> bill = bill_of(figures, plan);
  return bill && amount > 0 ? std::optional{*bill / *amount * 1e6} : std::nullopt;
}

std::optional<double> value_of(const expr::Figure& figure, const Figures& figures, const ReportPlan& plan) {
  if (is_distribution(figure.metric)) {
    const std::optional<Stats>& stats = figures.stats[figure.metric];
    if (!stats) return std::nullopt;
    return figure.is_mean ? stats->mean : stats->percentiles.at(figure.percentile);
  }
  const std::optional<double> amount = amount_of(figure.metric, figures);
  if (!amount || figures.attempts() == 0) return std::nullopt;
  if (is_share(figure.metric)) return *amount / static_cast<double>(figures.attempts());
  if (is_cost(figure.metric)) return cost_per_million(amount, figures, plan);
  return figures.rate(amount);
}

bool limits_load(const expr::Target& target) {
  const Metric metric = target.figure.metric;
  return target.is_ceiling() ? !is_cost(metric) : !is_rate(metric);
}

bool limits_latency(const expr::Target& target) {
  using enum MetricRow::Better;
  const Metric metric = target.figure.metric;
  return is_distribution(metric) && row_of(metric).better == (target.is_ceiling() ? lower : higher);
}

std::optional<double> failures_allowed_by(std::span<const expr::Target> targets) {
  std::optional<double> allowed;
  for (const expr::Target& target : targets) {
    const Metric metric = target.figure.metric;
    if (!is_share(metric) || target.is_ceiling() != (metric == Metric::error_rate)) continue;
    allowed = std::min(allowed.value_or(1), target.is_ceiling() ? target.limit : 1 - target.limit);
  }
  return allowed;
}

double percentile_for(const expr::Target& target, std::uint64_t successes, std::uint64_t failures) {
  const double percentile = target.figure.percentile;
  if (!limits_latency(target) || failures == 0) return percentile;
  if (successes == 0) return 200;
  const Metric metric = target.figure.metric;
  const double tail = tail_of(metric, percentile) * static_cast<double>(successes + failures) /
                      static_cast<double>(successes);
  return tail > 100 ? tail : tail_of(metric, tail);
}

std::vector<expr::Target> targets_of(const ReportPlan& plan) {
  std::vector<expr::Target> targets;
  targets.reserve(plan.thresholds.size());
  for (const std::string& text : plan.thresholds) targets.push_back(expr::parse_target(text));
  return targets;
}

std::vector<TargetResult> check_targets(std::span<const expr::Target> targets, const Figures& figures,
                                        const ReportPlan& plan) {
  const double allowed = failures_allowed_by(targets).value_or(usual_failures);
  std::vector<TargetResult> results;
  for (const expr::Target& target : targets) results.push_back(check_target(target, figures, plan, allowed));
  return results;
}

TargetResult deciding_result(std::span<const TargetResult> stages) {
  const auto merit = [](const TargetResult& one) {
    return std::tuple{one.passed(), one.value.has_value(), one.obstacle != Obstacle::failures,
                      one.value.value_or(0) * (one.target.is_ceiling() ? -1 : 1)};
  };
  return limits_load(stages.front().target) ? std::ranges::min(stages, {}, merit)
                                            : std::ranges::max(stages, {}, merit);
}

bool all_passed(std::span<const TargetResult> results) {
  return std::ranges::all_of(results, &TargetResult::passed);
}

}  // namespace inferometer::metrics
