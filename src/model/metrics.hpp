#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// The table of metrics. Statistics, targets, comparisons, reports and help all follow its rows.
namespace inferometer {

struct Record;

// A time per token is not a whole number of nanoseconds.
using Nanoseconds = std::chrono::duration<double, std::nano>;

// What one successful request measured, worked out once for all rows. A figure that its reply does not define
// is absent.
struct RequestFigures {
  std::optional<std::int64_t> prompt_tokens, output_tokens;  // The server's counts, else ours.
  std::optional<std::int64_t> output_len;                    // Our count, else the server's.
  std::uint64_t streamed_tokens = 0;                         // Summed over the chunks.
  std::uint64_t paced_tokens = 0;  // Those of `paced_chunks` after the first, each of which has an ITL.
  std::optional<Nanoseconds> request_latency, ttft, time_to_first_answer, tpot, ntpot, mean_itl;
};

enum class Metric : std::uint8_t {
  ttft,
  tpot,
  ntpot,
  itl,
  request_latency,
  inter_chunk_latency,
  time_to_first_answer_token,
  ttft_from_due,
  request_latency_from_due,
  schedule_delay,
  prompt_tokens,
  output_tokens,
  error_rate,
  goodput,
  requests_per_sec,
  input_tokens_per_sec,
  output_tokens_per_sec,
  total_tokens_per_sec,
  request_goodput,
  token_goodput,
  cost_per_million_output_tokens,
  cost_per_million_total_tokens,
  // Files have fixed places for those above, and append the rest. A new metric of a request goes last.
  output_tokens_per_user,
  ttst,
  end,
};

constexpr std::size_t first_appended = static_cast<std::size_t>(Metric::cost_per_million_total_tokens) + 1;
constexpr std::size_t appended_count = static_cast<std::size_t>(Metric::end) - first_appended;

struct MetricRow {
  // The first three have a distribution over the requests. A speed is in tokens a second.
  enum class Unit : std::uint8_t { time, length, speed, share, rate, cost };
  enum class Better : std::uint8_t { lower, higher, neither };
  enum class Needs : std::uint8_t { nothing, streaming, goodput_limits, price };
  // Each includes those before it. The page has the console's table.
  enum class Shown : std::uint8_t { in_files, on_console, in_compare, in_charts };

  Metric metric;
  std::string_view names;  // With spaces between: ours, then its key in the JSON reports, then other tools'.
  std::string_view meaning;
  Unit unit;
  Better better;
  Needs needs = Needs::nothing;
  // Of a success; a time is in nanoseconds. metrics/targets.cpp works out shares, rates and costs.
  std::optional<double> (*of)(const Record&, const RequestFigures&) = nullptr;
  Shown shown = Shown::in_files;
  std::string_view label, abbreviation;

  std::string_view name() const { return names.substr(0, names.find(' ')); }
  std::string_view key() const;  // Of a distribution.
};

std::span<const MetricRow> metric_rows();
inline std::span<const MetricRow> appended_rows() { return metric_rows().subspan(first_appended); }
inline const MetricRow& row_of(Metric metric) { return metric_rows()[static_cast<std::size_t>(metric)]; }
inline std::string_view name_of(Metric metric) { return row_of(metric).name(); }

inline bool is_time(Metric metric) { return row_of(metric).unit == MetricRow::Unit::time; }
inline bool is_distribution(Metric metric) { return row_of(metric).unit <= MetricRow::Unit::speed; }
inline bool is_share(Metric metric) { return row_of(metric).unit == MetricRow::Unit::share; }
inline bool is_rate(Metric metric) { return row_of(metric).unit == MetricRow::Unit::rate; }
inline bool is_cost(Metric metric) { return row_of(metric).unit == MetricRow::Unit::cost; }
inline bool higher_is_better(Metric metric) { return row_of(metric).better == MetricRow::Better::higher; }

// Whether it has intervals.
constexpr bool has_one_a_request(Metric metric) {
  return (metric <= Metric::request_latency && metric != Metric::itl) ||
         static_cast<std::size_t>(metric) >= first_appended;
}

// The percentile that is as bad as `percentile` of a latency: for 99 and a speed, 1.
inline double tail_of(Metric metric, double percentile) {
  return higher_is_better(metric) ? 100 - percentile : percentile;
}

// Of a successful request, as files have it: a time is in seconds.
std::optional<double> value_of(const MetricRow& row, const Record& record, const RequestFigures& request);

// "ttft, tpot or itl".
std::string list_metrics(bool (*is_listed)(Metric));

}  // namespace inferometer
