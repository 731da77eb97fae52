#include "records/record_line.hpp"

#include <algorithm>
#include <utility>

#include "model/rubric.hpp"
#include "model/sample.hpp"
#include "model/texts.hpp"
#include "model/token_placement.hpp"
#include "records/chunk_lists.hpp"
#include "records/codec.hpp"
#include "records/line_writer.hpp"

namespace inferometer::records {

// These stay out of the unnamed namespace, where the codec's argument-dependent look-up would miss them.
// NOLINTBEGIN(misc-use-internal-linkage)
void describe(auto& io, Stored<Usage> auto& usage) {
  io.optional("prompt_tokens", usage.prompt_tokens);
  io.optional("completion_tokens", usage.completion_tokens);
  io.optional("cached_tokens", usage.cached_tokens);
  io.optional("reasoning_tokens", usage.reasoning_tokens);
}

void describe(auto& io, Stored<RequestError> auto& error) {
  io.required("type", error.type);
  io.optional("message", error.message);
}

void describe(auto& io, Stored<ConnectTimes> auto& connect) {
  io.required("tcp_ns", connect.tcp);
  io.optional("tls_ns", connect.tls);
}

void describe(auto& io, Stored<Bodies> auto& bodies) {
  io.optional("request", bodies.request);
  io.optional("response", bodies.response);
  io.optional("usage", bodies.usage);
  io.optional("chunk_events", bodies.chunk_events);
}

void describe(auto& io, Stored<Texts> auto& texts) {
  io.optional("prompt", texts.prompt);
  io.sparse("prompt_ids", texts.prompt_ids);
  io.optional("messages", texts.messages);
  io.optional("tools", texts.tools);
  io.optional("output", texts.output);
  io.optional("reasoning", texts.reasoning);
  io.optional("tool_calls", texts.tool_calls);
  io.sparse("first_chunk_bytes", texts.first_chunk_bytes);
}

void describe(auto& io, Stored<Rubric> auto& rubric) {
  io.required("domain", rubric.domain);
  io.sparse("expected", rubric.expected);
  io.sparse("later_graded", rubric.later_graded);
}

void describe(auto& io, Stored<Tags> auto& tags) {
  io.optional("label", tags.label);
  io.optional("adapter", tags.adapter);
  io.optional("url", tags.url);
  io.optional("upstream", tags.upstream);
  io.optional("tenant", tags.tenant);
  io.optional("model", tags.model);
  io.optional("route", tags.route);
}

void describe(auto& io, Stored<MediaInfo> auto& item) {
  io.required("kind", item.kind);
  io.optional("bytes", item.bytes);
  io.optional("width", item.width);
  io.optional("height", item.height);
  io.optional("frames", item.frames);
  io.optional("seconds", item.seconds);
}

void describe(auto& io, Stored<SkippedRows> auto& rows) {
  io.sparse("bad", rows.bad);
  io.sparse("filtered", rows.filtered);
  io.sparse("too_long", rows.too_long);
}

void describe(auto& io, Stored<ConstraintCheck> auto& check) {
  io.required("kind", check.kind);
  io.required("hash", check.hash);
  io.optional("name", check.name);
  io.optional("verdict", check.verdict);
  io.optional("problem", check.problem);
  io.optional("excerpt", check.excerpt);
}

void describe(auto& io, Stored<FunctionCall> auto& call) {
  io.optional("name", call.name);
  io.optional("arguments", call.arguments);
}

void describe(auto& io, Stored<Sample> auto& sample) {
  io.optional("truth", sample.truth);
  io.optional("reply", sample.reply);
  io.sparse("calls", sample.calls);
}

void describe(auto& io, Stored<TurnLabel> auto& label) {
  io.required("name", label.name);
  io.required("value", label.value);
}

void describe(auto& io, Stored<HistoryUse> auto& history) {
  io.sparse("live_replies", history.live_replies);
  io.sparse("recorded_replies", history.recorded_replies);
  io.sparse("dropped_messages", history.dropped_messages);
  io.sparse("cut", history.cut);
}

void describe(auto& io, Stored<TurnInfo> auto& turn) {
  io.required("session", turn.session);
  io.optional("session_id", turn.session_id);
  io.required("index", turn.turn);
  io.optional("event_id", turn.event_id);
  io.sparse("wait_ns", turn.wait);
  io.sparse("labels", turn.labels);
  io.sparse("history", turn.history);
  io.sparse("for_user", turn.is_for_user);
  io.optional("rubric", turn.rubric);
}

void describe(auto& io, Stored<SessionRecord> auto& session) {
  io.required("phase", session.stage.phase);
  io.required("stage", session.stage.stage);
  io.required("number", session.number);
  io.optional("id", session.id);
  io.optional("source", session.source);
  io.required("outcome", session.outcome);
  io.required("started", session.started);
  io.required("start_ns", session.start);
  io.required("end_ns", session.end);
  io.required("turns", session.turns);
  io.sparse("recorded_substitutions", session.recorded_substitutions);
  io.optional("turns_for_user", session.turns_for_user);
  io.sparse("structured_turns", session.structured_turns);
  io.optional("error", session.error);
}
// NOLINTEND(misc-use-internal-linkage)

namespace {

// A reader that knows only requests passes over a line of this phase.
constexpr std::string_view session_phase = "session";

// All but the phase and the chunks.
void describe_request(auto& io, Stored<Record> auto& record) {
  io.required("stage", record.id.stage);
  io.required("index", record.id.index);
  io.required("outcome", record.outcome);
  io.required("due_ns", record.due);
  io.required("start_ns", record.start);
  io.optional("sent_ns", record.sent);
  io.optional("first_answer_ns", record.first_answer);
  io.required("end_ns", record.end);
  io.sparse("even_chunks", record.even_chunks);
  io.sparse("blank_chunk_ns", record.blank_chunks);
  io.sparse("empty_text_ns", record.empty_texts);
  io.required("read_lag_ns", record.read_lag);
  io.sparse("loop_lag_ns", record.loop_lag);
  io.required("kernel_timestamps", record.kernel_timestamps);
  io.optional("connect", record.connect);
  io.sparse("held", record.held);
  io.sparse("lacked_socket", record.lacked_socket);
  io.sparse("cancelled_on_purpose", record.cancelled_on_purpose);
  io.sparse("retries", record.retries);
  io.sparse("resends", record.resends);
  io.sparse("throttled", record.throttled);
  io.sparse("retry_wait_ns", record.retry_wait);
  io.sparse("tags", record.tags);
  io.optional("turn", record.turn);
  io.optional("model", record.model);
  io.sparse("media", record.media);
  io.optional("row", record.row);
  io.sparse("skipped_rows", record.skipped_rows);
  io.optional("prompt_hash", record.prompt_hash);
  io.optional("reusable", record.reusable);
  io.required("request_bytes", record.request_bytes);
  io.sparse("max_tokens", record.max_tokens);
  io.optional("client_prompt_tokens", record.client_prompt_tokens);
  io.optional("rough_prompt_tokens", record.rough_prompt_tokens);
  io.optional("client_output_tokens", record.client_output_tokens);
  io.sparse("usage", record.usage);
  io.optional("finish_reason", record.finish_reason);
  io.optional("request_id", record.request_id);
  io.optional("reply_id", record.reply_id);
  io.sparse("without_text", record.without_text);
  // Where the log does not say, a reply that ended in a tool call was free to.
  const bool is_implied = record.finish_reason == "tool_calls";
  constexpr bool reading = std::same_as<decltype(io), Decoder&>;
  if constexpr (reading) record.may_stop_early = is_implied;
  if (reading || is_implied || record.may_stop_early) io.optional("may_stop_early", record.may_stop_early);
  io.optional("constraint", record.constraint);
  io.optional("sample", record.sample);
  io.optional("error", record.error);
  io.optional("received", record.received);
  io.optional("bodies", record.bodies);
  io.optional("texts", record.texts);
}

// Two flat lists: half the size of a list of objects, and simpler to query.
void write_chunks(LineWriter& json, const Record& record) {
  const std::vector<Chunk>& chunks = record.chunks;
  if (!chunks.empty() || !record.blank_chunks.empty())
    json.field("paced_from", std::int64_t{record.paced_from});
  if (chunks.empty()) return;
  json.key("chunk_ns").array([&] {
    for (const Chunk& chunk : chunks) json.value(chunk.at.count());
  });
  json.key("chunk_tokens").array([&] {
    for (const Chunk& chunk : chunks) json.value(std::int64_t{chunk.tokens});
  });
  if (std::ranges::none_of(chunks, &Chunk::textless)) return;
  json.key("textless_chunks").array([&] {
    for (std::size_t i = 0; i < chunks.size(); ++i) {
      if (chunks[i].textless) json.value(static_cast<std::int64_t>(i));
    }
  });
}

std::vector<Chunk> decode_chunks(Decoder& decoder) {
  std::vector<Duration> times;
  std::vector<std::uint32_t> tokens;
  decoder.optional("chunk_ns", times);
  decoder.optional("chunk_tokens", tokens);
  if (times.size() != tokens.size()) throw Error{R"("chunk_ns" and "chunk_tokens" differ in length)"};
  std::vector<Chunk> chunks(times.size());
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    if (tokens[i] == 0) throw Error{R"("chunk_tokens" must each be at least 1)"};
    chunks[i] = {times[i], tokens[i]};
  }
  return chunks;
}

void place_chunks(Decoder& decoder, Record& record) {
  std::vector<Chunk>& chunks = record.chunks;
  std::vector<std::uint32_t> textless;
  decoder.optional("textless_chunks", textless);
  for (const std::uint32_t place : textless) {
    if (place >= chunks.size()) throw Error{R"("textless_chunks" must each be a place in "chunk_ns")"};
    chunks[place].textless = true;
  }
  if (!decoder.optional("paced_from", record.paced_from)) place_stored_tokens(record);
  if (record.paced_from > chunks.size()) throw Error{R"("paced_from" is beyond the last chunk)"};
}

void check_error(const auto& record) {
  if (record.error.has_value() != (record.outcome == Outcome::failure)) {
    throw Error{R"(a record has an "error" if it is a failure, and only then)"};
  }
}

}  // namespace

// Flattened, so that each key is copied as a constant.
[[gnu::flatten]] void append_line(std::string& out, const Record& record) {
  LineWriter json{out};
  Encoder encoder{json};
  json.line([&] {
    encoder.required("phase", record.id.phase);
    describe_request(encoder, record);
    if (const auto& span = record.span; span && span->sampled) {
      json.field("trace_id", fmt::format("{:016x}{:016x}", span->trace_high, span->trace_low));
      json.field("span_id", fmt::format("{:016x}", span->span));
    }
    write_chunks(json, record);
  });
}

void append_line(std::string& out, const SessionRecord& session) {
  LineWriter json{out};
  json.line([&] {
    json.field("phase", session_phase);
    Encoder{json}.required("session", session);
  });
}

Line parse_line(std::string_view line) {
  thread_local simdjson::dom::parser parser;  // Keeps its buffers between lines.
  thread_local std::string rest;
  std::vector<Chunk> chunks;
  const bool is_split = split_off_chunks(line, chunks, rest);
  Decoder decoder{parser, is_split ? rest : line};
  std::string phase_name;
  decoder.required("phase", phase_name);
  Line parsed;
  if (phase_name == session_phase) {
    decoder.required("session", parsed.session.emplace());
    check_error(*parsed.session);
  }
  const std::optional<Phase> phase = from_name<Phase>(phase_name);
  if (!phase) return parsed;

  Record& record = parsed.request.emplace();
  record.id.phase = *phase;
  describe_request(decoder, record);
  record.chunks = is_split ? std::move(chunks) : decode_chunks(decoder);
  place_chunks(decoder, record);
  check_error(record);
  return parsed;
}

}  // namespace inferometer::records
