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
  return ((record.chunks[1].at - record.chunks[0].at) / (record.even_chunks ? record.chunks[1].tokens : 1))
      .count();
}

constexpr auto table = std::to_array<MetricRow>({
    {ttft, "ttft time_to_first_token",
     "Time to first token: from the start of a request to the first chunk that carries a token.", Unit::time,
     lower, streaming, time_in<&RequestFigures::ttft>, in_charts, "Time to first token", "TTFT"},
    {tpot, "tpot time_per_output_token",
     "Time per output token: from a reply's first chunk to its last, divided by the tokens after the first "
     "chunk.",
     Unit::time, lower, streaming, time_in<&RequestFigures::tpot>, in_charts, "Time per output token",
     "TPOT"},
    {ntpot, "ntpot normalized_time_per_output_token",
     "Request latency divided by output tokens. Unlike `tpot`, it includes the wait for the first.",
     Unit::time, lower, nothing, time_in<&RequestFigures::ntpot>},
    // It and inter_chunk_latency have a sample for each gap, which metrics::Group gathers.
    {itl, "itl inter_token_latency",
     "Inter-token latency: the gaps between tokens, pooled over requests. After the first, a chunk of k "
     "tokens gives one gap and k - 1 zeros.",
     Unit::time, lower, streaming, nullptr, in_compare, "Inter-token latency", "ITL"},
    {request_latency, "request_latency request_latency latency e2e e2el",
     "From the start of a request to the end of its reply.", Unit::time, lower, nothing,
     time_in<&RequestFigures::request_latency>, in_charts, "Request latency"},
    {inter_chunk_latency, "inter_chunk_latency", "The gaps between streamed chunks, pooled over requests.",
     Unit::time, lower, streaming},
    {time_to_first_answer_token, "time_to_first_answer_token",
     "As `ttft`, but to the first token that is not reasoning.", Unit::time, lower, streaming,
     time_in<&RequestFigures::time_to_first_answer>},
    {ttft_from_due, "ttft_from_due",
     "As `ttft`, but from the planned start, so it includes any wait in the client.", Unit::time, lower,
     streaming, first_token_from_due},
    {request_latency_from_due, "request_latency_from_due",
     "As `request_latency`, but from the planned start.", Unit::time, lower, nothing, from_due<&Record::end>},
    // The client's doing, so metrics::Group gathers it of failed requests too.
    {schedule_delay, "schedule_delay", "How long after its planned start the client began a request.",
     Unit::time, neither},
    {prompt_tokens, "prompt_tokens",
     "The length of a prompt, by the server's count, or else by the tokenizer's.", Unit::length, neither,
     nothing, length_in<&RequestFigures::prompt_tokens>},
    {output_tokens, "output_tokens",
     "The length of a reply, by the server's count, or else by the tokenizer's.", Unit::length, neither,
     nothing, length_in<&RequestFigures::output_tokens>},
    {error_rate, "error_rate", "Failed requests, as a share of those that succeeded or failed.", Unit::share,
     lower},
    {goodput, "goodput goodput_percentage",
     "Requests that met every limit of `--goodput`, as a share of those that succeeded or failed.",
     Unit::share, higher, goodput_limits},
    {requests_per_sec, "requests_per_sec request_throughput", "Successful requests a second.", Unit::rate,
     higher},
    {input_tokens_per_sec, "input_tokens_per_sec", "Prompt tokens a second, of successful requests.",
     Unit::rate, higher},
    {output_tokens_per_sec, "output_tokens_per_sec output_throughput",
     "Output tokens a second, of successful requests.", Unit::rate, higher},
    {total_tokens_per_sec, "total_tokens_per_sec total_token_throughput",
     "Prompt and output tokens a second, of successful requests.", Unit::rate, higher},
    {request_goodput, "request_goodput", "Requests a second that met every limit of `--goodput`.", Unit::rate,
     higher, goodput_limits},
    {token_goodput, "token_goodput",
     "Prompt and output tokens a second, of requests that met every limit of `--goodput`.", Unit::rate,
     higher, goodput_limits},
    {cost_per_million_output_tokens, "cost_per_million_output_tokens",
     "What the run cost, for each million output tokens.", Unit::cost, lower, price},
    {cost_per_million_total_tokens, "cost_per_million_total_tokens",
     "What the run cost, for each million prompt and output tokens.", Unit::cost, lower, price},
    {output_tokens_per_user,
     "output_tokens_per_user output_tokens_per_user output_token_throughput_per_user tokens_per_user",
     "How fast one user's reply streams: 1 / `tpot`.", Unit::speed, higher, streaming, tokens_per_user,
     in_charts, "Output for each user"},
    {ttst, "ttst time_to_second_token",
     "Time to second token: from a reply's first chunk to its second, even if the first holds several "
     "tokens.",
     Unit::time, lower, streaming, second_token, on_console, "Time to second token", "TTST"},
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
