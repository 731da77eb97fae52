#include "metrics/figures.hpp"

#include <algorithm>
#include <cmath>

namespace inferometer::metrics {
namespace {

// n requests in a stage have n - 1 gaps.
std::optional<double> gap_rate(const Figures& figures, double seconds) {
  if (seconds <= 0) return std::nullopt;
  return static_cast<double>(figures.requests() - figures.windows.stages) / seconds;
}

}  // namespace

std::optional<double> Figures::total_of(const std::optional<Stats>& counted, double uncounted) const {
  if (!counted) return counts[Count::successes] > 0 ? std::nullopt : std::optional{0.0};
  return uncounted > 0 ? std::round(counted->total / (1 - uncounted)) : counted->total;
}

std::optional<double> Figures::total(Metric tokens_of) const {
  const bool is_prompt = tokens_of == Metric::prompt_tokens;
  return total_of(stats[tokens_of],
                  tokens[is_prompt ? Tokens::prompt_uncounted : Tokens::output_uncounted].ratio());
}

std::optional<double> Figures::total_tokens() const {
  const auto prompt = total(Metric::prompt_tokens);
  const auto output = total(Metric::output_tokens);
  if (!prompt || !output) return std::nullopt;
  return *prompt + *output;
}

std::optional<double> Figures::good_tokens() const {
  if (goodput.good_requests > 0 && goodput.good_uncounted == goodput.good_requests) return std::nullopt;
  const auto counted = static_cast<double>(goodput.good_requests - goodput.good_uncounted);
  if (goodput.good_uncounted == 0) return goodput.good_tokens;
  return std::round(goodput.good_tokens * static_cast<double>(goodput.good_requests) / counted);
}

std::optional<double> Figures::rate(std::optional<double> amount) const {
  return per_second(amount, pace.seconds);
}

std::optional<double> Figures::achieved_rate() const { return gap_rate(*this, windows.starts); }

std::optional<double> Figures::due_rate() const { return gap_rate(*this, windows.dues); }

std::optional<std::string_view> Figures::timestamp_source() const {
  if (counts[Count::successes] == 0) return std::nullopt;
  if (counts[Count::kernel_timestamps] == counts[Count::successes]) return "kernel";
  return counts[Count::kernel_timestamps] == 0 ? "read" : "mixed";
}

std::optional<double> Figures::mean_in_flight() const {
  if (windows.all <= 0) return std::nullopt;
  return windows.busy / windows.all;
}

std::uint64_t Figures::repeated_prompts() const {
  return std::min(counts[Count::repeated_prompts], counts[Count::hashed_prompts]);
}

bool is_thin(double percentile, std::uint64_t samples) {
  constexpr double rounding = 1e-6;  // 100 - 99.9 is a little under 0.1.
  const double tail = std::min(percentile, 100 - percentile);
  return tail > 0 && tail * static_cast<double>(samples) < 100 - rounding;
}

std::optional<double> per_second(std::optional<double> amount, double seconds) {
  if (!amount) return std::nullopt;
  return seconds > 0 ? *amount / seconds : 0;
}

double percent(std::uint64_t part, std::uint64_t whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace inferometer::metrics
