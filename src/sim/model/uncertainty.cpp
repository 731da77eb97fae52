#include "sim/model/uncertainty.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/text.hpp"

namespace inferometer::sim {
namespace {

// About what planners that work from data sheets miss by.
constexpr double unchecked_ttft_error = 0.5;
constexpr double unchecked_tpot_error = 0.25;

// Set so that intervals cover nine in ten of the held-out points of `./dev bench measured`.
constexpr double errors_in_interval = 2.25;
constexpr double growth_with_gap = 0.5;
constexpr double growth_with_excess = 1;
constexpr double error_of_tail = 1.4;  // As a multiple of the mean's.

constexpr double margin = 1.25;  // Means of the same load differ by less.
constexpr double most_error = 1.5;

class Excess {
 public:
  Excess(const std::vector<Load>& measured, const Load& load) : measured_{measured}, load_{load} {}

  void add(const std::function<double(const Load&)>& amount, std::string_view words, bool either_way = true) {
    const auto [least, most] = std::ranges::minmax(measured_, {}, amount);
    const double low = std::max(amount(least), 1.0);
    const double high = std::max(amount(most), 1.0);
    const double value = std::max(amount(load_), 1.0);
    const double ratio = std::max(value / high, either_way ? low / value : 1);
    worst_ = std::max(worst_, ratio);
    const auto whole = [](double number) {
      return with_commas(static_cast<std::uint64_t>(std::llround(number)));
    };
    if (ratio <= margin) return;
    phrases_.push_back(
        fmt::format("{} {} (measured: {} to {})", whole(value), words, whole(low), whole(high)));
  }

  double worst() const { return worst_; }  // The ratio by which any amount lies beyond its range.
  const std::vector<std::string>& phrases() const { return phrases_; }

 private:
  const std::vector<Load>& measured_;
  Load load_;
  double worst_ = 1;
  std::vector<std::string> phrases_;
};

double gap_to_nearest(const std::vector<Load>& measured, const Load& load) {
  const auto gap = [here = LogLoad{load}](const Load& other) { return here.distance(LogLoad{other}); };
  return gap(std::ranges::min(measured, {}, gap));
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

// A step that is busy with others for a share s of its time is 1 / (1 - s) times as long as an empty one, and
// as much more sensitive. A wait of many steps is a queue, which is more sensitive again.
Gains gains_at(const Profile& profile, const OperatingPoint& point) {
  if (!point.is_open_loop) return {};
  const Batching& batching = *profile.scheduler.batching;
  const auto prompt = std::llround(point.prompt_tokens);
  StepLoad decode;
  decode.add_decode(prompt, 1);
  StepLoad prefill;
  prefill.add_prefill(0, prompt);
  const double tpot = std::clamp(point.tpot / to_seconds(batching.cost.of(decode)), 1.0, 6.0);
  const Duration entry = batching.entry.of({point.prompt_tokens, point.output_tokens, point.in_flight});
  const double unqueued = to_seconds(entry + batching.cost.of(prefill)) + 2 * point.tpot;
  return {std::sqrt(tpot) * std::clamp(point.ttft / unqueued, 1.0, 4.0), tpot};
}

double tokens_held(const Load& load) {
  return std::max(load.in_flight, 1.0) * (load.prompt_tokens + load.output_tokens / 2);
}

double prompt_tokens_a_step(const Load& load) {
  return std::max(load.in_flight, 1.0) * load.prompt_tokens / std::max(load.output_tokens, 1.0);
}

Uncertainty uncertainty_at(const Profile& profile, const OperatingPoint& point) {
  Uncertainty result;
  double ttft = unchecked_ttft_error;
  double tpot = unchecked_tpot_error;
  if (const auto& evidence = profile.evidence) {
    const Load load{point.prompt_tokens, point.output_tokens, point.in_flight};
    Excess excess{evidence->loads, load};
    excess.add(&Load::prompt_tokens, "prompt tokens");
    excess.add(&Load::output_tokens, "output tokens");
    excess.add(&Load::in_flight, "requests in flight");
    excess.add(tokens_held, "tokens in the KV cache", false);
    excess.add(prompt_tokens_a_step, "prompt tokens a step", false);
    result.outside = excess.phrases();
    const double growth = 0.6 + growth_with_gap * gap_to_nearest(evidence->loads, load) +
                          growth_with_excess * std::log(excess.worst());
    ttft = evidence->ttft_error * growth;
    tpot = evidence->tpot_error * growth;
  }
  const auto factor = [](double error) { return std::exp(errors_in_interval * std::min(error, most_error)); };
  result.step = factor(tpot);
  const Gains gains = gains_at(profile, point);
  ttft *= gains.ttft;
  tpot *= gains.tpot;
  const double whole = point.ttft + point.tpot * std::max(point.output_tokens - 1, 0.0);
  const double waiting = whole > 0 ? point.ttft / whole : 0;
  result.ttft = factor(ttft);
  result.tpot = factor(tpot);
  result.tail = factor(error_of_tail * ttft);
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
