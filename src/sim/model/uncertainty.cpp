#include "sim/model/uncertainty.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace inferometer::sim {
namespace {

// About what planners that work from data sheets miss by.
constexpr double unchecked_ttft_error = 0.5;
constexpr double unchecked_tpot_error = 0.25;

constexpr double errors_in_interval = 2;
constexpr double margin = 1.25;  // Means of the same load differ by less.

// The logarithm of how far `value` lies beyond the measured ones.
double note_excess(const Evidence& evidence, double Load::* member, double value, std::string_view words,
                   std::vector<std::string>& outside) {
  const auto [least, most] = std::ranges::minmax(evidence.loads, {}, member);
  const double low = std::max(least.*member, 1.0);
  const double high = std::max(most.*member, 1.0);
  value = std::max(value, 1.0);
  const double excess = std::max({value / high, low / value, 1.0});
  const auto whole = [](double number) {
    return with_commas(static_cast<std::uint64_t>(std::llround(number)));
  };
  if (excess > margin) {
    outside.push_back(
        fmt::format("{} {} (measured: {} to {})", whole(value), words, whole(low), whole(high)));
  }
  return std::log(excess);
}

}  // namespace

double Uncertainty::of(Metric metric, bool is_tail) const {
  switch (metric) {
    case Metric::ttft:
    case Metric::ttft_from_due:
    case Metric::time_to_first_answer_token:
      return is_tail ? tail : ttft;
    case Metric::tpot:
    case Metric::output_tokens_per_user:
      return is_tail ? tpot * std::sqrt(tpot) : tpot;
    case Metric::itl:
    case Metric::inter_chunk_latency:
    case Metric::ttst:
      return is_tail ? tail : tpot;
    case Metric::ntpot:
    case Metric::request_latency:
    case Metric::request_latency_from_due:
      return is_tail ? latency * std::sqrt(latency) : latency;
    case Metric::schedule_delay:
    case Metric::prompt_tokens:
    case Metric::output_tokens:
    case Metric::error_rate:
      return 1;
    default:
      return throughput;
  }
}

Uncertainty uncertainty_at(const Profile& profile, const OperatingPoint& point) {
  Uncertainty result;
  double ttft = unchecked_ttft_error;
  double tpot = unchecked_tpot_error;
  if (const auto& evidence = profile.evidence) {
    const double excess =
        note_excess(*evidence, &Load::prompt_tokens, point.prompt_tokens, "prompt tokens", result.outside) +
        note_excess(*evidence, &Load::output_tokens, point.output_tokens, "output tokens", result.outside) +
        note_excess(*evidence, &Load::in_flight, point.in_flight, "requests in flight", result.outside);
    ttft = evidence->ttft_error * (1 + excess);
    tpot = evidence->tpot_error * (1 + excess);
  }
  const auto factor = [](double error) { return std::exp(errors_in_interval * error); };
  const double whole = point.ttft + point.tpot * std::max(point.output_tokens - 1, 0.0);
  const double waiting = whole > 0 ? point.ttft / whole : 0;
  result.step = factor(tpot);
  result.ttft = factor(ttft);
  result.tpot = factor(tpot);
  result.tail = factor(2 * ttft);
  result.latency = factor(waiting * ttft + (1 - waiting) * tpot);
  result.throughput = point.is_open_loop ? result.step : result.latency;
  return result;
}

Profile scaled(Profile profile, double factor) {
  profile.scheduler.batching->cost.scale(factor);
  return profile;
}

std::optional<std::string> caveat(const Profile& profile) {
  if (profile.evidence) return std::nullopt;
  return "no measurement checks this profile, so its times may be far from a real server's";
}

}  // namespace inferometer::sim
