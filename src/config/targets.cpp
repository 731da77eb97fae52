#include "config/targets.hpp"

namespace inferometer::config {

std::optional<std::string> setting_needed_for(const expr::Figure& figure, const Plan& plan) {
  using enum expr::Metric;
  const ReportPlan& report = plan.report;
  const GoodputLimits& limits = report.goodput;
  const bool has_limits = limits.ttft || limits.tpot || limits.itl || limits.ntpot ||
                          limits.request_latency || report.header_ttft || report.header_tpot;
  switch (figure.metric) {
    case ttft:
    case tpot:
    case itl:
    case inter_chunk_latency:
    case time_to_first_answer_token:
    case ttft_from_due:
      if (!plan.api.streaming) return "api.streaming";
      break;
    case goodput:
    case request_goodput:
    case token_goodput:
      if (!has_limits) return "report.goodput.constraints";
      break;
    default:
      if (is_cost(figure.metric) && !report.hourly_price && !report.token_prices)
        return "report.hourly_price or report.token_prices";
  }
  return std::nullopt;
}

}  // namespace inferometer::config
