#include "model/metrics.hpp"

#include <algorithm>
#include <array>

#include "base/word_list.hpp"
#include "model/record.hpp"

namespace inferometer {
namespace metric_table {
namespace {

using enum Metric;
using enum MetricRow::Better;
using enum MetricRow::Needs;
using enum MetricRow::Shown;
using Unit = MetricRow::Unit;
using Value = std::optional<double>;

template <std::optional<Nanoseconds> RequestFigures::* Time>
Value time_in(const Record& /*record*/, const RequestFigures& request) {
  return request.*Time ? Value{(request.*Time)->count()} : std::nullopt;
}

template <std::optional<std::int64_t> RequestFigures::* Length>
Value length_in(const Record& /*record*/, const RequestFigures& request) {
  return request.*Length;
}

template <Duration Record::* Time>
Value from_due(const Record& record, const RequestFigures& /*request*/) {
  return (record.*Time - record.due).count();
}

Value first_token_from_due(const Record& record, const RequestFigures& /*request*/) {
  return record.chunks.empty() ? std::nullopt : Value{(record.chunks.front().at - record.due).count()};
}

Value tokens_per_user(const Record& /*record*/, const RequestFigures& request) {
  return request.tpot > 0s ? Value{1s / *request.tpot} : std::nullopt;
}

// Where tokens went unseen or were held back, the first two chunks do not show when the first two tokens
// came.
Value second_token(const Record& record, const RequestFigures& request) {
  if (record.chunks.size() < 2 || record.paced_from > 0 || request.output_tokens == 1) return std::nullopt;
  return (record.chunks[1].at - record.chunks[0].at).count();
}

constexpr auto table = std::to_array<MetricRow>({
    {ttft, "ttft time_to_first_token", Unit::time, lower, streaming, time_in<&RequestFigures::ttft>,
     in_charts, "Time to first token", "TTFT"},
    {tpot, "tpot time_per_output_token", Unit::time, lower, streaming, time_in<&RequestFigures::tpot>,
     in_charts, "Time per output token", "TPOT"},
    {ntpot, "ntpot normalized_time_per_output_token", Unit::time, lower, nothing,
     time_in<&RequestFigures::ntpot>},
    // It and inter_chunk_latency have a sample for each gap, which metrics::Group gathers.
    {itl, "itl inter_token_latency", Unit::time, lower, streaming, nullptr, in_compare, "Inter-token latency",
     "ITL"},
    {request_latency, "request_latency request_latency latency e2e e2el", Unit::time, lower, nothing,
     time_in<&RequestFigures::request_latency>, in_charts, "Request latency"},
    {inter_chunk_latency, "inter_chunk_latency", Unit::time, lower, streaming},
    {time_to_first_answer_token, "time_to_first_answer_token", Unit::time, lower, streaming,
     time_in<&RequestFigures::time_to_first_answer>},
    {ttft_from_due, "ttft_from_due", Unit::time, lower, streaming, first_token_from_due},
    {request_latency_from_due, "request_latency_from_due", Unit::time, lower, nothing,
     from_due<&Record::end>},
    // The client's doing, so metrics::Group gathers it of failed requests too.
    {schedule_delay, "schedule_delay", Unit::time, neither},
    {prompt_tokens, "prompt_tokens", Unit::length, neither, nothing,
     length_in<&RequestFigures::prompt_tokens>},
    {output_tokens, "output_tokens", Unit::length, neither, nothing,
     length_in<&RequestFigures::output_tokens>},
    {error_rate, "error_rate", Unit::share, lower},
    {goodput, "goodput goodput_percentage", Unit::share, higher, goodput_limits},
    {requests_per_sec, "requests_per_sec request_throughput", Unit::rate, higher},
    {input_tokens_per_sec, "input_tokens_per_sec", Unit::rate, higher},
    {output_tokens_per_sec, "output_tokens_per_sec output_throughput", Unit::rate, higher},
    {total_tokens_per_sec, "total_tokens_per_sec total_token_throughput", Unit::rate, higher},
    {request_goodput, "request_goodput", Unit::rate, higher, goodput_limits},
    {token_goodput, "token_goodput", Unit::rate, higher, goodput_limits},
    {cost_per_million_output_tokens, "cost_per_million_output_tokens", Unit::cost, lower, price},
    {cost_per_million_total_tokens, "cost_per_million_total_tokens", Unit::cost, lower, price},
    {output_tokens_per_user, "output_tokens_per_user output_tokens_per_user output_token_throughput_per_user",
     Unit::speed, higher, streaming, tokens_per_user, in_charts, "Output for each user"},
    {ttst, "ttst time_to_second_token", Unit::time, lower, streaming, second_token, on_console,
     "Time to second token", "TTST"},
});
static_assert(table.size() == static_cast<std::size_t>(Metric::end));
static_assert(std::ranges::is_sorted(table, {}, &MetricRow::metric));

}  // namespace
}  // namespace metric_table

std::span<const MetricRow> metric_rows() { return metric_table::table; }

std::string_view MetricRow::key() const {
  const std::vector<std::string_view> all = items_of(names);
  return all[all.size() > 1 ? 1 : 0];
}

std::optional<double> value_of(const MetricRow& row, const Record& record, const RequestFigures& request) {
  const std::optional<double> value = row.of(record, request);
  return value && is_time(row.metric) ? *value / 1e9 : value;
}

std::string list_metrics(bool (*is_listed)(Metric)) {
  std::string list;
  for (const MetricRow& row : metric_rows()) {
    if (is_listed(row.metric)) list.append(list.empty() ? "" : ", ").append(row.name());
  }
  return list.replace(list.rfind(','), 1, " or");
}

}  // namespace inferometer
