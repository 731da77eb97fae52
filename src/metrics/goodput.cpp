#include "metrics/goodput.hpp"

#include <algorithm>

namespace inferometer::metrics {

std::optional<Duration> limit_on(Metric metric, const GoodputLimits& limits) {
  const std::array all{limits.ttft, limits.tpot, limits.ntpot, limits.itl, limits.request_latency};
  return metric <= Metric::request_latency ? all.at(static_cast<std::size_t>(metric)) : std::nullopt;
}

void Goodput::add(const RequestFigures& request, const ReportPlan& plan) {
  const bool streamed = request.streamed_tokens > 0;
  const GoodputLimits& written = plan.goodput;
  const std::array limits{streamed && plan.header_ttft ? plan.header_ttft : written.ttft,
                          streamed && plan.header_tpot ? plan.header_tpot : written.tpot, written.itl,
                          written.ntpot, written.request_latency};
  const std::array values{request.ttft, request.tpot, request.mean_itl, request.ntpot,
                          request.request_latency};
  bool good = true;
  for (std::size_t i = 0; i < limits.size(); ++i) {
    if (!limits[i]) continue;
    const bool met = values[i] && *values[i] <= *limits[i];
    ++attainments[i].applied;
    if (met) ++attainments[i].met;
    good = good && met;
  }
  if (!good) return;
  ++good_requests;
  if (request.prompt_tokens && request.output_tokens) {
    good_tokens += static_cast<double>(*request.prompt_tokens) + static_cast<double>(*request.output_tokens);
  } else {
    ++good_uncounted;
  }
}

void Goodput::merge(const Goodput& other) {
  good_requests += other.good_requests;
  good_tokens += other.good_tokens;
  good_uncounted += other.good_uncounted;
  for (std::size_t i = 0; i < attainments.size(); ++i) {
    attainments[i].applied += other.attainments[i].applied;
    attainments[i].met += other.attainments[i].met;
  }
}

bool Goodput::applies() const {
  return std::ranges::any_of(attainments,
                             [](const Attainment& attainment) { return attainment.applied > 0; });
}

}  // namespace inferometer::metrics
