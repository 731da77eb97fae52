#include "wire/reply_decoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/prefetch.hpp"
#include "core/text.hpp"
#include "wire/json.hpp"

namespace inferometer::wire {
namespace {

void merge(Usage& into, const Usage& newer) {
  for (const auto count :
       {&Usage::prompt_tokens, &Usage::completion_tokens, &Usage::cached_tokens, &Usage::reasoning_tokens}) {
    if (newer.*count) into.*count = newer.*count;
  }
}

bool is_error(const Json& json) {
  return json["error"] || json["object"].text() == "error" || json["type"].text() == "error";
}

Json usage_object(const Json& json) {
  for (const Json& usage : {json["usage"], json["message"]["usage"], json["response"]["usage"]}) {
    if (usage) return usage;
  }
  return json["meta_info"];
}

// The cause may stand after a long copy of the request and the output.
std::string cause_in(const Json& json, std::string_view text) {
  for (const Json& cause : {json["response"]["error"], json["meta_info"]["finish_reason"]}) {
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

ReplyDecoder::ReplyDecoder(const Api& api, bool keep_bodies) : api_{api} {
  reply_.generated = api.generates;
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
  if (form_ == Form::whole) whole_ += std::exchange(bytes, {});
  tail_.add(all.substr(0, all.size() - bytes.size()));
  if (whole_.size() > max_event_bytes) fail("ReplyTooLarge", "the reply is over the limit of 64 MiB");
  if (received_ > max_stream_bytes) fail("ReplyTooLarge", "the stream is over the limit of 1 GiB");
  return !reply_.error;
}

void ReplyDecoder::feed_stream(std::string_view& bytes) {
  while (!bytes.empty() && !reply_.error) {
    if (const auto event = events_.next(bytes)) take_event(*event);
  }
  if (events_.event_too_large()) fail("ReplyTooLarge", "an event is over the limit of 64 MiB");
}

void ReplyDecoder::take_event(const SseEvent& event) {
  const std::string_view data = trim(event.data);
  if (data == "[DONE]") {
    done_ = true;
  } else if (event.name == "error" || (!data.empty() && event.name != "ping")) {
    take_json(data, event.name == "error");
  }
}

void ReplyDecoder::take_json(std::string_view text, bool is_error_event) {
  const std::optional<Json> json = Json::parse(text);
  if (is_error_event || (json && is_error(*json))) {
    fail("ServerError", text);
    return;
  }
  if (!json) {
    fail("ContentTypeError", "the reply is not valid JSON: " + excerpt(text, max_error_bytes));
    return;
  }
  Event event{reply_.text, earlier_};
  api_.read_event(*json, event);
  recognized_ = recognized_ || event.recognized;
  done_ = done_ || event.is_last;
  if (event.failed) fail("ServerError", cause_in(*json, text));
  if (form_ == Form::stream && event.has_output) add_chunk(event, text);
  if (form_ == Form::stream && event.has_choice && !event.has_output) reply_.blank_chunks.push_back(at_);
  if (event.usage != Usage{}) {
    merge(reply_.usage, event.usage);
    if (reply_.bodies) reply_.bodies->usage = usage_object(*json).dump();
  }
  if (event.finish_reason.empty()) return;
  reply_.finish_reason = excerpt(event.finish_reason, 64);
  if (event.finish_reason == "abort" || event.finish_reason == "error") {
    fail("ServerError",
         fmt::format("the server ended the reply with finish_reason \"{}\"", event.finish_reason));
  }
}

void ReplyDecoder::add_chunk(const Event& event, std::string_view json_text) {
  Chunk& chunk = reply_.chunks.emplace_back(Chunk{at_});
  reply_.chunk_ends.push_back(static_cast<std::uint32_t>(reply_.text.size()));
  if (event.has_answer && !reply_.first_answer) reply_.first_answer = at_;
  if (reply_.bodies) reply_.bodies->chunk_events.emplace_back(json_text);
  const auto total = event.usage.completion_tokens ? event.usage.completion_tokens : event.tokens_so_far;
  if (total && *total > counted_tokens_) {
    chunk.tokens = static_cast<std::uint32_t>(*total - std::exchange(counted_tokens_, *total));
    ++counted_chunks_;
  }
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
    fail("ContentTypeError", fmt::format("status 200, but no reply of {}{}{}", api_.route,
                                         body.empty() ? "" : ": ", excerpt(body, max_error_bytes)));
  }
  return release();
}

void ReplyDecoder::finish_stream() {
  if (reply_.error) return;
  // A last event may lack its blank line, but one that was cut off in the middle is no event.
  const auto last = events_.finish();
  if (last && (last->name == "error" || trim(last->data) == "[DONE]" || Json::parse(last->data)))
    take_event(*last);
  if (recognized_ && !done_ && reply_.finish_reason.empty()) {
    const std::string& stray = events_.stray_text();
    fail("ClientPayloadError", "the stream ended with neither a finish reason nor [DONE]" +
                                   (stray.empty() ? "" : ", after this text: " + stray));
  }
}

void ReplyDecoder::finish_whole() {
  const std::string_view body = trim(whole_);
  const std::string_view first_line = body.substr(0, body.find('\n'));
  if (body.starts_with('<')) {
    fail("ContentTypeError",
         "the reply is an HTML page, perhaps a proxy's: " + excerpt(body, max_error_bytes));
  } else if (first_line.size() < body.size() && Json::parse(first_line)) {
    fail("ContentTypeError",
         "the reply is lines of JSON (NDJSON), not server-sent events: " + excerpt(body, max_error_bytes));
  } else {
    take_json(body, false);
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

Reply ReplyDecoder::release() {
  // Usage on the last chunk alone is the total, not that chunk's share.
  reply_.server_counted_chunks = !reply_.chunks.empty() && counted_chunks_ == reply_.chunks.size();
  if (!reply_.server_counted_chunks) {
    for (Chunk& chunk : reply_.chunks) chunk.tokens = 1;
  }
  // Some gateways fill the usage with zeros.
  if (reply_.usage.completion_tokens == 0 && !reply_.text.empty()) {
    reply_.usage.completion_tokens.reset();
    if (reply_.usage.prompt_tokens == 0) reply_.usage.prompt_tokens.reset();
  }
  if (reply_.error) reply_.received = tail_.text();
  reply_.reasoning = std::move(earlier_.reasoning);
  reply_.calling = std::move(earlier_.calling);
  reply_.tool_calls = std::move(earlier_.tool_calls);
  reply_.refused = earlier_.refused;
  return std::move(reply_);
}

}  // namespace inferometer::wire
