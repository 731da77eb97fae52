#include "sim/model/fit/ceiling.hpp"

#include <algorithm>
#include <vector>

#include "metrics/percentiles.hpp"

namespace inferometer::sim {
namespace {

// The share of their time that requests waited, if that was much longer than a few steps.
double share_queued(const Point& point) {
  const auto [ttft, tpot] = point.measured;
  if (!ttft || !tpot || *ttft < 12 * *tpot) return 0;
  return *ttft / (*ttft + *tpot * (point.output_tokens - 1));
}

// By Little's law.
Ceiling by_means(const Point& point) {
  Ceiling ceiling;
  ceiling.sequences = point.load().in_flight * (1 - share_queued(point));
  ceiling.tokens = ceiling.sequences * (point.prompt_tokens + point.output_tokens / 2);
  ceiling.reserved_tokens = ceiling.sequences * (point.prompt_tokens + point.output_tokens);
  return ceiling;
}

// Memory is full when a request that waited long starts. The peak would count shared prefixes twice,
// but a closed loop's waves wait for arithmetic while memory fills, so there only the peak can be the limit.
Ceiling by_requests(const Point& point) {
  const auto first_token = [](const Observation& request) {
    return request.start + from_seconds(request.latencies.ttft.value_or(0));
  };
  std::vector<Duration> starts;
  for (const Observation& request : point.recorded) {
    if (request.latencies.ttft >= 0.99 * *point.measured.ttft) starts.push_back(first_token(request));
  }
  std::vector<double> held;
  std::vector<double> reserved;
  for (std::size_t i = 0; i < starts.size(); i += starts.size() / 200 + 1) {
    held.push_back(0);
    reserved.push_back(0);
    for (const Observation& request : point.recorded) {
      const Duration since = first_token(request);
      if (since > starts[i] || request.end <= starts[i]) continue;
      const double done = to_seconds(starts[i] - since) / to_seconds(request.end - since);
      held.back() +=
          static_cast<double>(request.prompt_tokens) + done * static_cast<double>(request.output_tokens);
      reserved.back() += static_cast<double>(request.prompt_tokens + request.output_tokens);
    }
  }
  const auto usual = [&](std::vector<double>& tokens) {
    std::ranges::sort(tokens);
    return metrics::percentile_of(tokens, point.is_open_loop() ? 0.6 : 1);
  };
  return {.sequences = static_cast<double>(times_of_new_peaks(point.recorded, true).size()),
          .tokens = usual(held),
          .reserved_tokens = usual(reserved)};
}

}  // namespace

std::optional<Ceiling> find_ceiling(std::span<const Point> points) {
  std::optional<Ceiling> ceiling;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (share_queued(points[i]) < 0.15) continue;
    // A queue may also be for arithmetic, and then there is room to spare, so the fullest point counts.
    Ceiling own = points[i].recorded.empty() ? by_means(points[i]) : by_requests(points[i]);
    own.point = i;
    own.sequences = std::max(own.sequences, ceiling ? ceiling->sequences : 0);
    if (!ceiling || own.tokens > ceiling->tokens) ceiling = own;
    ceiling->sequences = own.sequences;
  }
  return ceiling;
}

}  // namespace inferometer::sim
