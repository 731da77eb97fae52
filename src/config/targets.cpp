#include "config/targets.hpp"

namespace inferometer::config {

std::optional<std::string> setting_needed_for(const expr::Figure& figure, const Plan& plan) {
  using enum MetricRow::Needs;
  const ReportPlan& report = plan.report;
  const GoodputLimits& limits = report.goodput;
  const bool has_limits = limits.ttft || limits.tpot || limits.itl || limits.ntpot ||
                          limits.request_latency || report.header_ttft || report.header_tpot;
  const MetricRow::Needs needs = row_of(figure.metric).needs;
  if (needs == streaming && !plan.api.streaming) return "api.streaming";
  if (needs == goodput_limits && !has_limits) return "report.goodput.constraints";
  if (needs == price && !report.hourly_price && !report.token_prices)
    return "report.hourly_price or report.token_prices";
  return std::nullopt;
}

}  // namespace inferometer::config
