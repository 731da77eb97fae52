#include "metrics/targets.hpp"

#include <algorithm>
#include <array>

namespace inferometer::metrics {
namespace {

using expr::Metric;

const std::optional<Stats>& stats_of(Metric distribution, const Figures& figures) {
  constexpr std::array quantities{Quantity::ttft,
                                  Quantity::tpot,
                                  Quantity::itl,
                                  Quantity::ntpot,
                                  Quantity::request_latency,
                                  Quantity::inter_chunk_latency,
                                  Quantity::time_to_first_answer,
                                  Quantity::ttft_from_due,
                                  Quantity::request_latency_from_due,
                                  Quantity::schedule_delay,
                                  Quantity::prompt_tokens,
                                  Quantity::output_tokens};
  static_assert(quantities.size() == static_cast<std::size_t>(Metric::error_rate));
  return figures.stats[quantities.at(static_cast<std::size_t>(distribution))];
}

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
      return figures.total(Quantity::prompt_tokens);
    case Metric::output_tokens_per_sec:
    case Metric::cost_per_million_output_tokens:
      return figures.total(Quantity::output_tokens);
    default:
      return figures.total_tokens();
  }
}

}  // namespace

std::optional<double> cost_per_million(std::optional<double> amount, const Figures& figures,
                                       const ReportPlan& plan) {
  if (!plan.hourly_price || amount <= 0 || figures.windows.all <= 0) return std::nullopt;
  return *plan.hourly_price * figures.windows.all / 3600 / *amount * 1e6;
}

std::optional<double> value_of(const expr::Figure& figure, const Figures& figures, const ReportPlan& plan) {
  if (is_distribution(figure.metric)) {
    const std::optional<Stats>& stats = stats_of(figure.metric, figures);
    if (!stats) return std::nullopt;
    return figure.is_mean ? stats->mean : stats->percentiles.at(figure.percentile);
  }
  const std::optional<double> amount = amount_of(figure.metric, figures);
  if (!amount || figures.attempts() == 0) return std::nullopt;
  if (is_share(figure.metric)) return *amount / static_cast<double>(figures.attempts());
  if (is_cost(figure.metric)) return cost_per_million(amount, figures, plan);
  return per_second(amount, figures.windows.all);
}

std::vector<expr::Target> targets_of(const ReportPlan& plan) {
  std::vector<expr::Target> targets;
  targets.reserve(plan.thresholds.size());
  for (const std::string& text : plan.thresholds) targets.push_back(expr::parse_target(text));
  return targets;
}

std::vector<TargetResult> check_targets(std::span<const expr::Target> targets, const Figures& figures,
                                        const ReportPlan& plan) {
  std::vector<TargetResult> results;
  for (const expr::Target& target : targets) {
    const expr::Figure& figure = target.figure;
    const std::optional<double> value = value_of(figure, figures, plan);
    const bool thin = value && is_distribution(figure.metric) &&
                      is_thin(figure.percentile, stats_of(figure.metric, figures)->count);
    results.push_back({target, value, thin});
  }
  return results;
}

bool all_passed(std::span<const TargetResult> results) {
  return std::ranges::all_of(results, &TargetResult::passed);
}

}  // namespace inferometer::metrics
