#include "wire/reply_decoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/prefetch.hpp"
#include "base/text.hpp"
#include "json/view.hpp"
#include "wire/endings.hpp"
#include "wire/openai.hpp"

namespace inferometer::wire {
namespace {

void update_usage(Usage& into, const Usage& newer) {
  for (const auto count :
       {&Usage::prompt_tokens, &Usage::completion_tokens, &Usage::cached_tokens, &Usage::reasoning_tokens}) {
    // A gateway may close with usage of its own, all zeros.
    if (newer.*count > 0 || !(into.*count)) into.*count = newer.*count;
  }
}

json::View usage_object(const json::View& json) {
  for (const json::View& usage : {usage_in(json), json["message"]["usage"], json["response"]["usage"]}) {
    if (usage) return usage;
  }
  return json["meta_info"];
}

std::string_view id_in(const json::View& json) {
  if (const json::View id = json["id"]) return id.text();
  for (const std::string_view holder : {"message", "response", "meta_info"}) {
    if (const json::View id = json[holder]["id"]) return id.text();
  }
  return {};
}

// The cause may stand after a long copy of the request and the output.
std::string cause_in(const json::View& json, std::string_view text) {
  for (const json::View& cause : {json["response"]["error"], json["meta_info"]["finish_reason"]}) {
    if (cause) return cause.dump();
  }
  return std::string{text};
}

std::string without(const std::string& text, const std::vector<TextSpan>& spans) {
  std::string rest;
  std::size_t from = 0;
  for (const TextSpan& span : spans) {
    rest.append(text, from, span.start - from);
    from = span.end;
  }
  return rest.append(text, from);
}

std::int64_t far_past(std::int64_t limit) {
  return 8 * std::min<std::int64_t>(limit, ReplyDecoder::max_stream_bytes) + 1024;
}

// Some servers send the whole text so far in every chunk.
void undo_accumulation(Reply& reply) {
  constexpr std::size_t fewest_chunks = 4;
  std::vector<std::uint32_t>& ends = reply.chunk_ends;
  if (ends.size() < fewest_chunks || !reply.reasoning.empty() || !reply.calling.empty()) return;
  const auto piece = [&](std::size_t i) {
    const std::size_t from = i == 0 ? 0 : ends[i - 1];
    return std::string_view{reply.text}.substr(from, ends[i] - from);
  };
  for (std::size_t i = 1; i < ends.size(); ++i) {
    const bool may_only_repeat = i + 1 == ends.size();
    if (!piece(i).starts_with(piece(i - 1)) || (piece(i).size() == piece(i - 1).size() && !may_only_repeat))
      return;
  }
  reply.text = std::string{piece(ends.size() - 1)};
  std::adjacent_difference(ends.begin(), ends.end(), ends.begin());
}

}  // namespace

std::string Reply::answer() const { return without(text, reasoning); }

std::string Reply::content() const {
  std::vector<TextSpan> spans(reasoning.size() + calling.size());
  std::ranges::merge(reasoning, calling, spans.begin(), {}, &TextSpan::start, &TextSpan::start);
  return without(text, spans);
}

std::string Reply::thoughts() const {
  std::string all;
  for (const TextSpan& span : reasoning) all.append(text, span.start, span.end - span.start);
  return all;
}

ReplyDecoder::ReplyDecoder(const Api& api, bool keep_bodies, Allowance allowance)
    : api_{api}, allowance_{allowance} {
  reply_.generated = api.traits().generates();
  if (keep_bodies) reply_.bodies.emplace();
}

void ReplyDecoder::set_location(std::string_view url) {
  // A query may hold a token.
  whole_ = fmt::format("the server redirects to {} ", excerpt(url.substr(0, url.find('?')), 500));
}

void ReplyDecoder::warm_up() const {
  prefetch_end(reply_.text);
  prefetch_end(reply_.chunks);
  prefetch_end(reply_.chunk_ends);
  pattern_.warm_up();
  tail_.warm_up();
}

bool ReplyDecoder::feed(std::string_view bytes, Duration at) {
  if (reply_.error) return false;
  at_ = at;
  received_ += bytes.size();
  if (reply_.bodies && reply_.bodies->response.size() < max_event_bytes) reply_.bodies->response += bytes;
  if (status_ != 200) {
    bytes = bytes.substr(0, max_error_bytes + 1 - whole_.size());
    tail_.add(bytes);
    whole_ += bytes;
    if (whole_.size() > max_error_bytes) fail_with_status();
    return !reply_.error;
  }
  const std::string_view all = bytes;
  if (form_ == Form::unknown) {
    bytes.remove_prefix(std::min(bytes.find_first_not_of(" \t\r\n"), bytes.size()));
    if (!bytes.empty()) form_ = bytes.find_first_of("{[<") == 0 ? Form::whole : Form::stream;
  }
  if (form_ == Form::stream) feed_stream(bytes);
  if (form_ == Form::whole) {
    if (!trim(bytes).empty()) advanced_at_ = at;
    whole_ += std::exchange(bytes, {});
  }
  tail_.add(all.substr(0, all.size() - bytes.size()));
  check_size();
  return !reply_.error;
}

// The room is for servers that miss the limit, split tokens, add log probabilities or repeat the request.
void ReplyDecoder::check_size() {
  if (whole_.size() > max_event_bytes) fail("ReplyTooLarge", "the reply is over the limit of 64 MiB");
  if (received_ > max_stream_bytes) fail("ReplyTooLarge", "the stream is over the limit of 1 GiB");
  if (allowance_.tokens <= 0) return;
  const std::int64_t tokens = std::min<std::int64_t>(allowance_.tokens, max_stream_bytes);
  const std::int64_t most_chunks = far_past(tokens);
  const std::int64_t most_bytes = (std::int64_t{16} << 20U) + (tokens << 14U) + 64 * allowance_.request_bytes;
  if (std::ssize(reply_.chunks) + std::ssize(reply_.blank_chunks) > most_chunks ||
      std::cmp_greater(received_, most_bytes)) {
    fail("ReplyTooLarge", fmt::format("the reply ran far past its limit of {}, and was cut off",
                                      count_of(static_cast<std::uint64_t>(tokens), "token")));
  }
}

void ReplyDecoder::feed_stream(std::string_view& bytes) {
  while (!bytes.empty() && !reply_.error) {
    // Whatever follows a token, even a comment, would give it its own time if they were read together.
    if (token_at_ && bytes.find_first_not_of("\r\n") != std::string_view::npos) note_gap();
    if (const auto event = events_.next(bytes)) take_event(*event);
  }
  if (events_.event_too_large()) fail("ReplyTooLarge", "an event is over the limit of 64 MiB");
}

void ReplyDecoder::take_event(const SseEvent& event) {
  const std::string_view data = trim(event.data);
  if (names_error(event.name)) {
    const std::string_view cause = data.empty() ? trim(event.comment) : data;
    fail("ServerError", cause.empty() ? "the server sent an error event, with no cause" : cause);
  } else if (data == "[DONE]") {
    // The other APIs have a last event of their own, which a gateway's [DONE] does not stand for.
    if (api_.ends_with_done && !std::exchange(done_, true)) advanced_at_ = at_;
  } else if (!data.empty() && event.name != "ping" && !take_by_pattern(data)) {
    take_json(data);
  }
}

bool ReplyDecoder::take_by_pattern(std::string_view text) {
  Event event{reply_.text, earlier_};
  if (!pattern_.read(text, event)) return false;
  misses_ = 0;
  take_tokens(event, text);
  return true;
}

void ReplyDecoder::take_json(std::string_view text) {
  const std::optional<json::View> json = json::View::parse(text);
  if (json && is_error(*json)) {
    fail("ServerError", text);
    return;
  }
  if (!json) {
    fail("ContentTypeError", "the reply is not valid JSON: " + excerpt(text, max_error_bytes));
    return;
  }
  Event event{reply_.text, earlier_};
  const std::size_t text_before = reply_.text.size();
  const std::int64_t pieces_before = earlier_.pieces;
  api_.read_event(*json, event);
  if (reply_.id.empty()) reply_.id = excerpt(id_in(*json), 200);
  // Only OpenAI's choices come in pieces. A stream's first is often unlike the rest.
  if (earlier_.pieces == pieces_before + 1 && ++misses_ % 8 == 2 && !reply_.bodies)
    pattern_.learn(text, event, std::string_view{reply_.text}.substr(text_before));
  // Before any of the API's own events, it is rather a sign of the wrong route.
  if (event.failed || (recognized_ && !event.recognized && is_foreign_error(*json)))
    fail("ServerError", cause_in(*json, text));
  recognized_ = recognized_ || event.recognized;
  done_ = done_ || event.is_last;
  if (event.opens && !reply_.opened) reply_.opened = advanced_at_ = at_;
  take_tokens(event, text);
  if (reply_.bodies && event.usage != Usage{}) reply_.bodies->usage = usage_object(*json).dump();
  if (event.finish_reason.empty()) return;
  if (!reply_.finished) reply_.finished = advanced_at_ = at_;
  reply_.finish_reason = excerpt(event.finish_reason, 64);
  if (!is_proper_finish(event.finish_reason)) {
    fail("ServerError",
         fmt::format("the server ended the reply with finish_reason \"{}\"", reply_.finish_reason));
  }
}

void ReplyDecoder::take_tokens(const Event& event, std::string_view json_text) {
  if (form_ == Form::stream && event.has_output) add_chunk(event, json_text);
  if (form_ == Form::stream && event.has_choice && !event.has_output) add_blank(event);
  update_usage(reply_.usage, event.usage);
  if (event.usage.completion_tokens > 0) unexplained_tokens_ = event.unexplained_tokens;
}

void ReplyDecoder::note_gap() {
  const Duration length = at_ - *std::exchange(token_at_, std::nullopt);
  const bool after_first_token = reply_.chunks.size() == 1;
  if (!gap_ || length < gap_->length) gap_ = {length, after_first_token};
}

void ReplyDecoder::note_tokens(std::uint32_t count) {
  token_at_ = at_;
  tokens_ += count;
  largest_chunk_ = std::max<std::int64_t>(largest_chunk_, count);
}

// By how much the event raises the server's running count.
std::uint32_t ReplyDecoder::newly_counted(const Event& event) {
  const auto total = event.usage.completion_tokens ? event.usage.completion_tokens : event.tokens_so_far;
  if (!total || *total <= counted_tokens_) return 0;
  return static_cast<std::uint32_t>(*total - std::exchange(counted_tokens_, *total));
}

void ReplyDecoder::add_chunk(const Event& event, std::string_view json_text) {
  const std::uint32_t tokens = newly_counted(event);
  counted_chunks_ += tokens > 0 ? 1 : 0;
  if (reply_.chunks.empty()) {
    // Growing would copy them from memory that has long left the cache.
    const auto expected = static_cast<std::size_t>(std::clamp<std::int64_t>(allowance_.tokens, 1, 128));
    reply_.chunks.reserve(expected);
    reply_.chunk_ends.reserve(expected);
  }
  reply_.chunks.push_back({at_, std::max(tokens, 1U)});
  note_tokens(reply_.chunks.back().tokens);
  reply_.chunk_ends.push_back(static_cast<std::uint32_t>(reply_.text.size()));
  advanced_at_ = at_;
  if (event.has_answer && !reply_.first_answer) reply_.first_answer = at_;
  if (reply_.bodies) reply_.bodies->chunk_events.emplace_back(json_text);
}

void ReplyDecoder::add_blank(const Event& event) {
  std::vector<Duration>& blanks = reply_.blank_chunks;
  const std::uint32_t tokens = newly_counted(event);
  if (tokens > 0) counted_blanks_.emplace_back(blanks.size(), tokens);
  if (tokens > 0 || blanks.empty()) advanced_at_ = at_;
  const bool is_role = event.has_role && blanks.empty() && reply_.chunks.empty();
  reply_.opens_with_role = reply_.opens_with_role || is_role;
  const bool may_be_token = event.has_empty_text && !is_role;
  if (may_be_token) reply_.empty_texts.push_back(at_);
  if (may_be_token || tokens > 0) note_tokens(std::max(tokens, 1U));
  blanks.push_back(at_);
}

Reply ReplyDecoder::finish() {
  if (status_ != 200) {
    fail_with_status();
  } else if (form_ == Form::stream) {
    finish_stream();
  } else if (form_ == Form::whole && !reply_.error) {
    finish_whole();
  }
  if (!recognized_) {
    const std::string& body = form_ == Form::stream ? events_.stray_text() : whole_;
    fail("ContentTypeError", fmt::format("status 200, but no reply of {}{}{}", api_.traits().route,
                                         body.empty() ? "" : ": ", excerpt(body, max_error_bytes)));
  }
  if (api_.needs_text && trim(reply_.text).empty()) fail("ClientPayloadError", "the reply has no text");
  const bool shows_no_work = reply_.text.empty() && reply_.chunks.empty() && earlier_.tool_calls.empty() &&
                             reply_.usage.completion_tokens.value_or(0) == 0;
  if (reply_.generated && shows_no_work && reply_.finish_reason.empty())
    fail("ClientPayloadError", "the reply has no output, and neither a finish reason nor a count of tokens");
  return release();
}

void ReplyDecoder::finish_stream() {
  if (reply_.error) return;
  // A last event may lack its blank line, but one that was cut off in the middle is no event.
  const auto last = events_.finish();
  if (last && (names_error(last->name) || trim(last->data) == "[DONE]" || json::View::parse(last->data)))
    take_event(*last);
  if (!recognized_) return;
  const std::string& stray = events_.stray_text();
  if (!done_ && reply_.finish_reason.empty()) {
    const char* lack =
        api_.ends_with_done ? "with neither a finish reason nor [DONE]" : "before its last event";
    fail("ClientPayloadError",
         fmt::format("the stream ended {}{}{}", lack, stray.empty() ? "" : ", after this text: ", stray));
  } else if (!stray.empty() &&
             (reply_.finish_reason.empty() || lower_case(stray).find("error") != std::string::npos)) {
    fail("ServerError", "the stream holds text that is no event: " + stray);
  }
}

void ReplyDecoder::finish_whole() {
  const std::string_view body = trim(whole_);
  const std::string_view first_line = body.substr(0, body.find('\n'));
  if (body.starts_with('<')) {
    fail("ContentTypeError",
         "the reply is an HTML page, perhaps a proxy's: " + excerpt(body, max_error_bytes));
  } else if (first_line.size() < body.size() && json::View::parse(first_line)) {
    fail("ContentTypeError",
         "the reply is lines of JSON (NDJSON), not server-sent events: " + excerpt(body, max_error_bytes));
  } else {
    take_json(body);
  }
}

Reply ReplyDecoder::cut_short(std::optional<RequestError> cause) {
  if (status_ != 200) fail_with_status();
  if (!reply_.error) reply_.error = std::move(cause);
  return release();
}

// The first failure is the cause of any other.
void ReplyDecoder::fail(std::string type, std::string_view message) {
  if (!reply_.error) reply_.error = RequestError{std::move(type), excerpt(message, max_error_bytes)};
}

void ReplyDecoder::fail_with_status() { fail(fmt::format("HTTP Error {}", status_), whole_); }

void ReplyDecoder::settle_chunk_counts() {
  std::vector<Chunk>& chunks = reply_.chunks;
  // Usage on the last event alone is the total, not that event's share.
  const bool is_running = counted_chunks_ > 0 || counted_blanks_.size() > 1;
  reply_.server_counted_chunks = is_running && counted_chunks_ == chunks.size();
  if (!reply_.server_counted_chunks) {
    for (Chunk& chunk : chunks) chunk.tokens = 1;
    return;
  }
  if (counted_blanks_.empty()) return;
  // The closing count may take in tokens that were never streamed.
  const auto [last, in_last] = counted_blanks_.back();
  if (in_last > 1 && !chunks.empty() && reply_.blank_chunks[last] >= chunks.back().at)
    counted_blanks_.pop_back();
  const auto with_text = std::ssize(chunks);
  for (const auto& [place, tokens] : counted_blanks_)
    chunks.push_back({std::exchange(reply_.blank_chunks[place], Duration::min()), tokens, true});
  std::erase(reply_.blank_chunks, Duration::min());
  std::ranges::inplace_merge(chunks, chunks.begin() + with_text, {}, &Chunk::at);
}

void ReplyDecoder::settle_usage() {
  Usage& usage = reply_.usage;
  // Some gateways fill the usage with zeros.
  if (usage.completion_tokens == 0 && !reply_.text.empty()) {
    usage.completion_tokens.reset();
    if (usage.prompt_tokens == 0) usage.prompt_tokens.reset();
  }
  if (unexplained_tokens_ == 0 || !usage.completion_tokens) return;
  // Gemini counts its thinking in the total alone. If that breaks the limit, the verdict says so.
  const std::int64_t with_rest = *usage.completion_tokens + unexplained_tokens_;
  if (unexplained_tokens_ > 0 && usage.reasoning_tokens.value_or(0) == 0 &&
      with_rest <= far_past(allowance_.tokens)) {
    usage.completion_tokens = with_rest;
    usage.reasoning_tokens = unexplained_tokens_;
    return;
  }
  // Otherwise any of the counts may be the false one, but for one that the stream bears out.
  const bool is_borne_out = usage.completion_tokens == std::ssize(reply_.chunks);
  usage = {.completion_tokens = is_borne_out ? usage.completion_tokens : std::nullopt};
}

Reply ReplyDecoder::release() {
  settle_chunk_counts();
  settle_usage();
  reply_.hides_reasoning = earlier_.hides_reasoning;
  if (reply_.error) reply_.received = tail_.text();
  reply_.reasoning = std::move(earlier_.reasoning);
  reply_.calling = std::move(earlier_.calling);
  reply_.tool_calls = std::move(earlier_.tool_calls);
  reply_.refused = earlier_.refused;
  if (api_.ends_with_done) undo_accumulation(reply_);
  return std::move(reply_);
}

}  // namespace inferometer::wire
