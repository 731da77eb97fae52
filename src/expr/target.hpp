#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/names.hpp"

// Targets such as "ttft.p95 < 200ms" and "error_rate < 1%". docs/compare.md lists the figures.
namespace inferometer::expr {

enum class Metric : std::uint8_t {
  // Distributions of times.
  ttft,
  tpot,
  itl,
  ntpot,
  request_latency,
  inter_chunk_latency,
  time_to_first_answer_token,
  ttft_from_due,
  request_latency_from_due,
  schedule_delay,
  // Distributions of lengths.
  prompt_tokens,
  output_tokens,
  // Shares of the attempts.
  error_rate,
  goodput,
  // Amounts a second.
  requests_per_sec,
  input_tokens_per_sec,
  output_tokens_per_sec,
  total_tokens_per_sec,
  request_goodput,
  token_goodput,
  // Prices.
  cost_per_million_output_tokens,
  cost_per_million_total_tokens,
};
constexpr auto names_of(Metric /*tag*/) {
  return name_list("ttft", "tpot", "itl", "ntpot", "request_latency", "inter_chunk_latency",
                   "time_to_first_answer_token", "ttft_from_due", "request_latency_from_due",
                   "schedule_delay", "prompt_tokens", "output_tokens", "error_rate", "goodput",
                   "requests_per_sec", "input_tokens_per_sec", "output_tokens_per_sec",
                   "total_tokens_per_sec", "request_goodput", "token_goodput",
                   "cost_per_million_output_tokens", "cost_per_million_total_tokens");
}

constexpr bool is_time(Metric metric) { return metric < Metric::prompt_tokens; }
constexpr bool is_distribution(Metric metric) { return metric < Metric::error_rate; }
// The times that have intervals.
constexpr bool has_one_a_request(Metric metric) {
  return metric <= Metric::request_latency && metric != Metric::itl;
}
constexpr bool is_share(Metric metric) { return metric == Metric::error_rate || metric == Metric::goodput; }
constexpr bool is_rate(Metric metric) {
  return metric >= Metric::requests_per_sec && metric <= Metric::token_goodput;
}
constexpr bool is_cost(Metric metric) { return metric > Metric::token_goodput; }

// One number of a report.
struct Figure {
  Metric metric = Metric::ttft;
  // Of a distribution: its mean, or a percentile. The minimum is 0, and the maximum 100.
  bool is_mean = false;
  double percentile = 0;

  bool operator==(const Figure&) const = default;
};

enum class Comparison : std::uint8_t { below, at_most, above, at_least };
constexpr auto names_of(Comparison /*tag*/) { return name_list("<", "<=", ">", ">="); }

struct Target {
  std::string text;  // As it was written.
  Figure figure;
  Comparison comparison = Comparison::below;
  double limit = 0;  // Seconds for a time, and from 0 to 1 for a share.

  bool is_ceiling() const { return comparison <= Comparison::at_most; }
  bool is_met_by(double value) const;
};

// These throw an Error that names no file.
Figure parse_figure(std::string_view text);
Target parse_target(std::string_view text);
double parse_share(std::string_view text);  // "5%" or "0.05".

// In the one spelling that files use: "ttft.p95", "tpot.median", "error_rate".
std::string figure_name(const Figure& figure);

}  // namespace inferometer::expr
