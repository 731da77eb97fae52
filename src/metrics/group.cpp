#include "metrics/group.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "metrics/request_figures.hpp"

namespace inferometer::metrics {

namespace {

// Nothing may follow a complete value or a tool call, so its limit is no length that was asked for.
bool ends_by_itself(const Record& record) { return record.constraint || record.may_stop_early; }

bool is_textless(const Record& record) {
  return record.without_text || (record.chunks.empty() && !record.blank_chunks.empty());
}

// Without text, only chunks or counted reasoning show that tokens were made. One token is the end of the
// sequence, unless one was all that was asked for.
bool is_empty_reply(const Record& record, const RequestFigures& request) {
  if (!is_textless(record))
    return record.max_tokens > 0 && request.output_tokens == 0 && record.chunks.empty();
  if (record.max_tokens == 1) return request.output_tokens.value_or(0) == 0 && record.chunks.empty();
  return record.chunks.size() <= 1 && record.usage.reasoning_tokens.value_or(0) == 0;
}

// Tokenizers differ by less than the first margins, and a chat template drops little. A count that stops at a
// usual context length needs less to be a cut.
bool is_truncated(std::int64_t seen, double sent, bool is_rough) {
  const auto count = static_cast<std::uint64_t>(std::max<std::int64_t>(seen, 0));
  const bool at_limit = count >= 255 && (std::has_single_bit(count) || std::has_single_bit(count + 1));
  const double share = is_rough ? 0.7 : 0.8;
  return static_cast<double>(seen) < (at_limit ? share + 0.17 : share) * sent - 32;
}

void add_even_gaps(std::span<const Chunk> runs, Samples& gaps) {
  for (std::size_t i = 1; i < runs.size(); ++i)
    gaps.add(Nanoseconds{runs[i].at - runs[i - 1].at}.count() / runs[i].tokens, runs[i].tokens);
}

}  // namespace

void add_gaps(std::span<const Chunk> chunks, Samples& gaps) {
  for (std::size_t i = 1; i < chunks.size(); ++i)
    gaps.add(Nanoseconds{chunks[i].at - chunks[i - 1].at}.count());
}

void Group::Span::cover(Duration from, Duration to) {
  first = std::min(first, from);
  last = std::max(last, to);
}

Group::Group(ReportPlan plan) : plan_{std::move(plan)}, errors_{plan_.max_error_messages} {}

void Group::add(const Record& record, const RequestFigures& request, Sighting prompt) {
  add_life(record);
  spans_.starts.cover(record.start, record.start);
  spans_.dues.cover(record.due, record.due);
  add_attempt(record, prompt);
  switch (record.outcome) {
    case Outcome::success:
      ++counts_[Count::successes];
      add_success(record, request);
      break;
    case Outcome::failure:
      ++counts_[Count::failures];
      add_time(Quantity::failure_latency, record.end - asked_at(record));
      add_size(Quantity::failure_prompt_tokens, record.client_prompt_tokens);
      errors_.add(*record.error, record.turn ? record.turn->session_id : std::string{});
      break;
    case Outcome::cancelled:
      ++counts_[Count::cancelled];
      count_if(Count::cancelled_on_purpose, record.cancelled_on_purpose);
      break;
  }
}

void Group::add_outside(const Record& record) { add_life(record); }

// A life that lies beyond the window still stretches its stage's span to that edge.
void Group::add_life(const Record& record) {
  const auto within = [&](Duration time) {
    const std::optional<TimeWindow>& window = plan_.window;
    return window ? std::clamp(time, window->from, window->to.value_or(Duration::max())) : time;
  };
  const Duration from = within(record.start);
  const Duration to = within(record.end);
  spans_.all.cover(from, to);
  if (record.outcome == Outcome::success) spans_.successes.cover(from, to);
  busy_ += to - from;
}

void Group::add_attempt(const Record& record, Sighting prompt) {
  const Duration delay = record.start - record.due;
  samples_[Metric::schedule_delay].add(Nanoseconds{delay}.count());
  add_time(record.held ? Quantity::held_delay : Quantity::client_delay, delay);
  count_if(Count::late, !record.held && delay > late_after);
  add_time(Quantity::loop_lag, record.loop_lag);
  if (record.sent) add_time(Quantity::send_lateness, *record.sent - record.due);
  if (record.connect) {
    add_time(Quantity::connect_time, record.connect->tcp);
    add_time(Quantity::tls_time, record.connect->tls);
  }
  const bool got_no_socket = record.error && record.error->type == client_limit_error;
  count_if(Count::client_limit_failures, got_no_socket);
  count_if(Count::lacked_socket, got_no_socket || record.lacked_socket);
  structured_.add_attempt(record);
  counts_[Count::retries] += record.retries;
  count_if(Count::retried_requests, record.retries > 0);
  count_if(Count::recovered_requests, record.retries > 0 && record.outcome == Outcome::success);
  count_if(Count::throttled_requests, record.throttled);
  if (record.retries > 0 && record.retry_wait > 0s) add_time(Quantity::retry_wait, record.retry_wait);
  counts_[Count::resends] += record.resends;
  count_if(Count::hashed_prompts, record.prompt_hash.has_value());
  counts_[Count::repeated_prompts] += prompt.repeats;
  count_if(Count::estimated_prompts, !prompt.exact);
  counts_[Count::bad_rows] += record.skipped_rows.bad;
  counts_[Count::filtered_rows] += record.skipped_rows.filtered;
  counts_[Count::too_long_rows] += record.skipped_rows.too_long;
}

void Group::add_success(const Record& record, const RequestFigures& request) {
  for (const MetricRow& row : metric_rows()) {
    if (const auto value = row.of ? row.of(record, request) : std::nullopt) samples_[row.metric].add(*value);
  }

  const std::vector<Chunk>& chunks = record.chunks;
  add_gaps(std::span{chunks}.first(std::min<std::size_t>(record.paced_from + 1, chunks.size())),
           samples_[Metric::inter_chunk_latency]);
  record.even_chunks ? add_even_gaps(chunks, paced_gaps_) : add_gaps(paced_chunks(record), paced_gaps_);
  samples_[Metric::itl].add_zeros(shared_tokens(record, request));
  count_if(Count::unpaced, !chunks.empty() && paced_chunks(record).empty());
  count_if(Count::without_chunks, chunks.empty() && request.output_tokens != 0);
  count_if(Count::blurred_ttfts, has_blurred_ttft(record));
  const Bunching bunching = bunching_of(record, request);
  counts_[Count::token_gaps] += bunching.gaps;
  counts_[Count::gaps_buffered] += bunching.buffered;
  counts_[Count::gaps_merged] += bunching.merged;

  add_time(Quantity::read_lag, record.read_lag);
  count_if(Count::kernel_timestamps, record.kernel_timestamps);
  add_size(Quantity::request_bytes, record.request_bytes);
  add_media(record.media);
  structured_.add_success(record, request);
  add_token_counts(record, request);
  add_token_shares(record, request);
  add_missing_tokens(record, request);
  add_cache_shares(record, request);
  goodput_.add(request, plan_);
}

void Group::add_media(const std::vector<MediaInfo>& media) {
  const auto add = [&](Quantity quantity, std::optional<double> value) {
    if (value) samples_[quantity].add(*value);
  };
  add_size(Quantity::images, std::ranges::count(media, MediaKind::image, &MediaInfo::kind));
  add_size(Quantity::videos, std::ranges::count(media, MediaKind::video, &MediaInfo::kind));
  add_size(Quantity::audios, std::ranges::count(media, MediaKind::audio, &MediaInfo::kind));
  for (const MediaInfo& item : media) {
    if (item.kind == MediaKind::audio) {
      add(Quantity::audio_seconds, item.seconds);
      add_size(Quantity::audio_bytes, item.bytes);
      continue;
    }
    const bool video = item.kind == MediaKind::video;
    if (video) add_size(Quantity::video_frames, item.frames);
    add_size(video ? Quantity::video_pixels : Quantity::image_pixels, pixels_of(item));
    add_size(video ? Quantity::video_bytes : Quantity::image_bytes, item.bytes);
    add(video ? Quantity::video_aspect_ratio : Quantity::image_aspect_ratio, aspect_ratio_of(item));
  }
}

void Group::add_token_shares(const Record& record, const RequestFigures& request) {
  constexpr double special = 2;  // Tokens such as BOS and EOS, which the two sides may count differently.
  const auto real = [](std::optional<std::int64_t> count) { return static_cast<double>(count.value_or(0)); };
  const Usage& usage = record.usage;
  if (record.max_tokens > 0 && request.output_tokens && !ends_by_itself(record)) {
    const double asked = real(record.max_tokens);
    add_tokens(Tokens::output_missing, asked - real(request.output_tokens), asked);
  }
  if (usage.completion_tokens && record.client_output_tokens) {
    const double theirs = real(usage.completion_tokens);
    const double ours = real(record.client_output_tokens);
    // A server may count reasoning that it never shows, and tokens that have no text.
    const double unseen =
        real(usage.reasoning_tokens) + real(std::ranges::count(record.chunks, true, &Chunk::textless));
    const double apart = std::max(ours - theirs, theirs - unseen - ours);
    add_tokens(Tokens::output_disputed, apart - special, std::max(theirs, ours));
  }
  if (!usage.prompt_tokens) return;
  const double ours = real(record.client_prompt_tokens);
  const double added = record.client_prompt_tokens ? real(usage.prompt_tokens) - ours : 0;
  if (record.client_prompt_tokens && record.media.empty()) {
    add_tokens(Tokens::prompt_above_ours, added - special, ours);
    add_tokens(Tokens::prompt_below_ours, -added - special, ours);
  }
}

void Group::add_cache_shares(const Record& record, const RequestFigures& request) {
  constexpr double unknown_template = 64;
  if (!request.prompt_tokens) return;
  const auto whole = static_cast<double>(*request.prompt_tokens);
  const auto& ours = record.client_prompt_tokens;
  const double added = ours ? std::max(whole - static_cast<double>(*ours), 0.0) : unknown_template;
  add_tokens(Tokens::prompt_template, std::min(added, whole), whole);
  if (record.reusable) add_tokens(Tokens::prompt_reusable, *record.reusable * whole, whole);
  if (const auto& cached = record.usage.cached_tokens)
    add_tokens(Tokens::prompt_cached, static_cast<double>(*cached), whole);
}

void Group::add_missing_tokens(const Record& record, const RequestFigures& request) {
  const auto real = [](std::int64_t count) { return static_cast<double>(std::max<std::int64_t>(count, 1)); };
  const double bytes = real(record.request_bytes);
  add_tokens(Tokens::prompt_uncounted, request.prompt_tokens ? 0 : bytes, bytes);
  const double chunks = real(record.chunks.empty() ? record.max_tokens : std::ssize(record.chunks));
  add_tokens(Tokens::output_uncounted, request.output_tokens ? 0 : chunks, chunks);
  count_if(Count::empty_replies, is_empty_reply(record, request));
  count_if(Count::textless_replies,
           is_textless(record) && record.max_tokens != 1 && record.usage.reasoning_tokens.value_or(0) == 0);

  const auto sent = record.client_prompt_tokens ? record.client_prompt_tokens : record.rough_prompt_tokens;
  if (!sent || !record.usage.prompt_tokens) return;
  const bool truncated = is_truncated(*record.usage.prompt_tokens, real(*sent), !record.client_prompt_tokens);
  count_if(Count::prompts_truncated, truncated);
  add_tokens(Tokens::prompt_truncated, truncated ? real(*sent) - real(*record.usage.prompt_tokens) : 0,
             real(*sent));
}

void Group::add_tokens(Tokens what, double part, double whole) {
  tokens_[what].part += std::max(part, 0.0);
  tokens_[what].whole += whole;
}

void Group::add_token_counts(const Record& record, const RequestFigures& request) {
  const Usage& usage = record.usage;
  add_size(Quantity::cached_tokens, usage.cached_tokens);
  add_size(Quantity::asked_prompt_tokens, record.client_prompt_tokens);
  const bool prompt_compared = usage.prompt_tokens && record.client_prompt_tokens;
  count_if(Count::prompt_from_server, usage.prompt_tokens.has_value());
  count_if(Count::prompt_from_client, !usage.prompt_tokens && record.client_prompt_tokens);
  count_if(Count::prompt_compared, prompt_compared);
  count_if(Count::prompt_mismatches, prompt_compared && usage.prompt_tokens != record.client_prompt_tokens);

  add_size(Quantity::output_len, request.output_len);
  const bool output_compared = usage.completion_tokens && record.client_output_tokens;
  count_if(Count::output_from_server, usage.completion_tokens.has_value());
  count_if(Count::output_from_client, !usage.completion_tokens && record.client_output_tokens);
  count_if(Count::output_compared, output_compared);
  count_if(Count::output_mismatches,
           output_compared && usage.completion_tokens != record.client_output_tokens);

  if (record.max_tokens <= 0) return;
  add_size(Quantity::asked_output_tokens, record.max_tokens);
  count_if(Count::output_shorter,
           !ends_by_itself(record) && request.output_tokens && *request.output_tokens < record.max_tokens);
  count_if(Count::output_longer, request.output_tokens && *request.output_tokens > record.max_tokens);
  count_if(Count::output_above_limit, usage.completion_tokens > record.max_tokens);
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
  merged_.add(other.spans_);
  for (std::size_t i = 0; i < tokens_.values.size(); ++i) {
    add_tokens(static_cast<Tokens>(i), other.tokens_.values[i].part, other.tokens_.values[i].whole);
  }
  paced_gaps_.merge(other.paced_gaps_);
  busy_ += other.busy_;
  goodput_.merge(other.goodput_);
  errors_.merge(other.errors_);
  structured_.merge(other.structured_);
}

std::vector<Bulk*> Group::bulk() {
  std::vector<Bulk*> all;
  all.reserve(2 * samples_.values.size());
  for (Samples& samples : samples_.values) all.push_back(&samples);
  all.push_back(&paced_gaps_);
  structured_.list_bulk(all);
  return all;
}

Figures Group::figures(std::span<const double> percentiles) const {
  constexpr double nanoseconds_per_second = 1e9;
  Figures figures{.counts = counts_,
                  .tokens = tokens_,
                  .windows = windows(),
                  .goodput = goodput_,
                  .errors = errors_.groups()};
  figures.pace.seconds = plan_.window ? figures.windows.all : figures.windows.served;
  for (std::size_t i = 0; i < samples_.values.size(); ++i) {
    const bool timed = i < metric_rows().size() ? is_time(static_cast<Metric>(i))
                                                : static_cast<Quantity>(i) < Quantity::request_bytes;
    figures.stats.values[i] = samples_.values[i].stats(percentiles, timed ? nanoseconds_per_second : 1);
  }
  figures.structured = structured_.figures(percentiles);
  const std::optional<Stats> paced = paced_gaps_.stats(percentiles, nanoseconds_per_second);
  for (const Metric gaps : {Metric::itl, Metric::inter_chunk_latency}) {
    figures.stats[gaps] = paced;
    if (samples_[gaps].empty()) continue;
    Samples all = paced_gaps_;
    all.merge(samples_[gaps]);
    figures.stats[gaps] = all.stats(percentiles, nanoseconds_per_second);
  }
  return figures;
}

void Group::StageSums::add(const StageSpans& stage) {
  if (!stage.starts.is_empty()) ++windows.stages;
  if (stage.starts.is_empty() && stage.all.seconds() == 0) return;  // It lies outside the window.
  if (!whole.is_empty() && stage.all.first > whole.last)
    windows.pauses += to_seconds(stage.all.first - whole.last);
  whole.cover(stage.all.first, stage.all.last);
  windows.first_start = to_seconds(whole.first);
  windows.last_end = to_seconds(whole.last);
  windows.all += stage.all.seconds();
  windows.successes += stage.successes.seconds();
  Span served = stage.starts;
  served.cover(stage.successes.first, stage.successes.last);
  windows.served += served.seconds();
  windows.starts += stage.starts.seconds();
  windows.dues += stage.dues.seconds();
}

Windows Group::windows() const {
  StageSums sums = merged_;
  sums.add(spans_);
  sums.windows.busy = std::chrono::duration<double>{busy_}.count();
  return sums.windows;
}

}  // namespace inferometer::metrics
