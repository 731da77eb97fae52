#include "metrics/group.hpp"

#include <algorithm>
#include <utility>

namespace inferometer::metrics {

void Group::Span::cover(Duration from, Duration to) {
  first = std::min(first, from);
  last = std::max(last, to);
}

Group::Group(ReportPlan plan) : plan_{std::move(plan)}, errors_{plan_.max_error_messages} {}

void Group::add(const Record& record) {
  StageSpans& spans = stages_[record.id.stage];
  spans.all.cover(record.start, record.end);
  spans.starts.cover(record.start, record.start);
  spans.dues.cover(record.due, record.due);
  add_time(Quantity::schedule_delay, record.start - record.due);
  if (record.sent) add_time(Quantity::send_lateness, *record.sent - record.due);
  if (record.connect) {
    add_time(Quantity::connect_time, record.connect->tcp);
    add_time(Quantity::tls_time, record.connect->tls);
  }
  switch (record.outcome) {
    case Outcome::success:
      ++counts_[Count::successes];
      spans.successes.cover(record.start, record.end);
      add_success(record);
      break;
    case Outcome::failure:
      ++counts_[Count::failures];
      add_time(Quantity::failure_latency, record.end - record.start);
      add_size(Quantity::failure_prompt_tokens, record.client_prompt_tokens);
      errors_.add(*record.error);
      break;
    case Outcome::cancelled:
      ++counts_[Count::cancelled];
      break;
  }
}

void Group::add_success(const Record& record) {
  const RequestFigures request = figures_of(record);
  add_time(Quantity::request_latency, request.request_latency);
  add_time(Quantity::request_latency_from_due, record.end - record.due);
  add_time(Quantity::ntpot, request.ntpot);
  add_time(Quantity::tpot, request.tpot);
  add_time(Quantity::ttft, request.ttft);
  if (record.first_answer) add_time(Quantity::time_to_first_answer, *record.first_answer - record.start);

  const std::vector<Chunk>& chunks = record.chunks;
  if (!chunks.empty()) add_time(Quantity::ttft_from_due, chunks.front().at - record.due);
  for (std::size_t i = 1; i < chunks.size(); ++i) {
    add_time(Quantity::inter_chunk_latency, chunks[i].at - chunks[i - 1].at);
  }
  samples_[Quantity::itl].add_zeros(request.streamed_tokens - chunks.size());

  add_time(Quantity::read_lag, record.read_lag);
  count_if(Count::kernel_timestamps, record.kernel_timestamps);
  add_size(Quantity::request_bytes, record.request_bytes);
  add_token_counts(record, request);
  goodput_.add(request, plan_);
}

void Group::add_token_counts(const Record& record, const RequestFigures& request) {
  const Usage& usage = record.usage;
  add_size(Quantity::prompt_tokens, request.prompt_tokens);
  add_size(Quantity::cached_tokens, usage.cached_tokens);
  add_size(Quantity::asked_prompt_tokens, record.client_prompt_tokens);
  const bool prompt_compared = usage.prompt_tokens && record.client_prompt_tokens;
  count_if(Count::prompt_from_server, usage.prompt_tokens.has_value());
  count_if(Count::prompt_from_client, !usage.prompt_tokens && record.client_prompt_tokens);
  count_if(Count::prompt_compared, prompt_compared);
  count_if(Count::prompt_mismatches, prompt_compared && usage.prompt_tokens != record.client_prompt_tokens);

  add_size(Quantity::output_tokens, request.output_tokens);
  add_size(Quantity::output_len, request.output_len);
  const bool output_compared = usage.completion_tokens && record.client_output_tokens;
  count_if(Count::output_from_server, usage.completion_tokens.has_value());
  count_if(Count::output_from_client, !usage.completion_tokens && record.client_output_tokens);
  count_if(Count::output_compared, output_compared);
  count_if(Count::output_mismatches,
           output_compared && usage.completion_tokens != record.client_output_tokens);

  if (record.max_tokens <= 0) return;
  add_size(Quantity::asked_output_tokens, record.max_tokens);
  count_if(Count::output_shorter, request.output_tokens && *request.output_tokens < record.max_tokens);
  count_if(Count::output_longer, request.output_tokens && *request.output_tokens > record.max_tokens);
}

void Group::add_time(Quantity quantity, std::optional<Nanoseconds> time) {
  if (time) samples_[quantity].add(time->count());
}

void Group::add_size(Quantity quantity, std::optional<std::int64_t> size) {
  if (size) samples_[quantity].add(static_cast<double>(*size));
}

void Group::merge(const Group& other) {
  for (std::size_t i = 0; i < counts_.values.size(); ++i) counts_.values[i] += other.counts_.values[i];
  for (std::size_t i = 0; i < samples_.values.size(); ++i) samples_.values[i].merge(other.samples_.values[i]);
  for (const auto& [stage, theirs] : other.stages_) {
    for (const auto span :
         {&StageSpans::all, &StageSpans::successes, &StageSpans::starts, &StageSpans::dues}) {
      (stages_[stage].*span).cover((theirs.*span).first, (theirs.*span).last);
    }
  }
  goodput_.merge(other.goodput_);
  errors_.merge(other.errors_);
}

Figures Group::figures(std::span<const double> percentiles) const {
  constexpr double nanoseconds_per_second = 1e9;
  Figures figures{.counts = counts_, .windows = windows(), .goodput = goodput_, .errors = errors_.groups()};
  for (std::size_t i = 0; i < samples_.values.size(); ++i) {
    const double unit = is_time(static_cast<Quantity>(i)) ? nanoseconds_per_second : 1;
    figures.stats.values[i] = samples_.values[i].stats(percentiles, unit);
  }
  Samples itl = samples_[Quantity::inter_chunk_latency];
  itl.merge(samples_[Quantity::itl]);
  figures.stats[Quantity::itl] = itl.stats(percentiles, nanoseconds_per_second);
  return figures;
}

Windows Group::windows() const {
  Windows windows{.stages = stages_.size()};
  if (stages_.empty()) return windows;
  Span whole;
  for (const auto& [stage, spans] : stages_) {
    if (spans.all.first > whole.last && stage != stages_.begin()->first) {
      windows.pauses += to_seconds(spans.all.first - whole.last);
    }
    whole.cover(spans.all.first, spans.all.last);
    windows.all += spans.all.seconds();
    windows.successes += spans.successes.seconds();
    windows.starts += spans.starts.seconds();
    windows.dues += spans.dues.seconds();
  }
  windows.first_start = to_seconds(whole.first);
  windows.last_end = to_seconds(whole.last);
  return windows;
}

}  // namespace inferometer::metrics
