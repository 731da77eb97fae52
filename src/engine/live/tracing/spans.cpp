#include "engine/live/tracing/spans.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "base/json_text.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "json/writer.hpp"
#include "metrics/request_figures.hpp"
#include "metrics/sessions.hpp"
#include "sessions/tool_calls.hpp"
#include "wire/as_written.hpp"

namespace inferometer::engine {
namespace {

using remote::otlp::Span;

constexpr std::size_t max_error_bytes = 2000;

// Leaves out what is absent or empty.
template <class T>
void set(Span& span, std::string_view key, const T& value) {
  const auto add = [&](auto typed) { span.attributes.push_back({std::string{key}, std::move(typed)}); };
  if constexpr (requires { value.has_value(); }) {
    if (value) set(span, key, *value);
  } else if constexpr (requires { value.count(); }) {
    add(std::chrono::duration<double>{value}.count());
  } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, double>) {
    add(value);
  } else if constexpr (std::is_integral_v<T>) {
    add(static_cast<std::int64_t>(value));
  } else if (!value.empty()) {
    add(std::string{value});
  }
}

void put_id(std::span<std::uint8_t> bytes, std::uint64_t id) {
  for (std::size_t i = 0; i < sizeof id; ++i) bytes[i] = static_cast<std::uint8_t>(id >> (56 - 8 * i));
}

Span start_span(const SpanContext& context, std::string name, WallTime start, WallTime end) {
  Span span;
  put_id(span.trace, context.trace_high);
  put_id(std::span{span.trace}.last(8), context.trace_low);
  put_id(span.id, context.span);
  if (context.parent != 0) put_id(span.parent.emplace(), context.parent);
  span.name = std::move(name);
  span.start = start;
  span.end = end;
  return span;
}

void set_outcome(Span& span, Outcome outcome, const std::optional<RequestError>& failure) {
  if (outcome == Outcome::success) return;
  const RequestError error = failure.value_or(RequestError{"CancelledError", "cut off by the client"});
  span.error = excerpt(error.message, max_error_bytes);
  set(span, "error.type", error.type);
  set(span, "error.message", span.error);
}

void set_place(Span& span, StageId stage) {
  set(span, "inferometer.phase", name_of(stage.phase));
  set(span, "stage.id", stage.stage);
}

// In OpenAI's form. Media is left out, as it would dwarf the rest.
void write_message(json::Writer& json, const Message& message) {
  std::string text = message.content;
  for (const ContentPart& part : message.parts) {
    if (!part.media) text += part.data;
  }
  json.object([&] {
    json.field("role", message.role);
    json.field("content", text);
    for (const JsonField& field : message.fields) {
      if (field.key != wire::as_written_key) json.key(field.key).raw(field.json);
    }
  });
}

std::string messages_json(std::span<const Message> messages) {
  std::string text;
  json::Writer json{text, json::Writer::Layout::one_line};
  json.array([&] {
    for (const Message& message : messages) write_message(json, message);
  });
  return std::string{trim(text)};
}

const JsonField* field_named(const std::vector<JsonField>& fields, std::string_view key) {
  const auto found = std::ranges::find(fields, key, &JsonField::key);
  return found == fields.end() ? nullptr : &*found;
}

void set_content(Span& span, const SpanContent& content, std::span<const std::string> secrets) {
  set(span, "gen_ai.prompt", content.prompt);
  if (!content.messages.empty()) set(span, "gen_ai.input.messages", messages_json(content.messages));
  if (const JsonField* tools = field_named(content.fields, "tools"))
    set(span, "gen_ai.tool.definitions", tools->json);
  if (!content.reply) return;
  const auto set_output = [&](std::string_view key, std::string text) {
    redact(text, secrets);
    set(span, key, text);
  };
  // A replay takes the text if there is one, and would then miss the tool calls.
  if (!field_named(content.reply->fields, "tool_calls"))
    set_output("gen_ai.output.text", content.reply->content);
  if (!content.reply->fields.empty())
    set_output("gen_ai.output.messages", messages_json({&*content.reply, 1}));
}

void set_figures(Span& span, const Record& record) {
  const RequestFigures figures = metrics::figures_of(record);
  for (const auto* key : {"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"})
    set(span, key, figures.prompt_tokens);
  for (const auto* key : {"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"})
    set(span, key, figures.output_tokens);
  if (std::int64_t total = 0;
      figures.prompt_tokens && figures.output_tokens &&
      !__builtin_add_overflow(*figures.prompt_tokens, *figures.output_tokens, &total)) {
    set(span, "llm.usage.total_tokens", total);
  }
  set(span, "gen_ai.usage.cache_read.input_tokens", record.usage.cached_tokens);
  set(span, "gen_ai.response.total_latency", figures.request_latency);
  set(span, "gen_ai.response.time_to_first_token", figures.ttft);
  set(span, "gen_ai.response.time_per_output_token", figures.tpot);
  if (record.finish_reason.empty()) return;
  set(span, "gen_ai.response.finish_reason", record.finish_reason);
  span.attributes.push_back({"gen_ai.response.finish_reasons", std::vector{record.finish_reason}});
}

void set_turn(Span& span, const TurnInfo& turn) {
  set(span, "gen_ai.conversation.id", turn.session_id);
  set(span, "inferometer.turn", std::uint64_t{turn.turn} + 1);
  set(span, "inferometer.event_id", turn.event_id);
  for (const auto& [name, value] : turn.labels) set(span, "inferometer.labels." + name, value);
}

const std::string& model_of(const Plan& plan, const Record& record) {
  if (!record.tags.adapter.empty()) return record.tags.adapter;
  return record.model.empty() ? plan.server.model : record.model;
}

}  // namespace

std::shared_ptr<const SpanContent> with_reply(const SpanContent& asked, const wire::Reply& reply) {
  auto content = std::make_shared<SpanContent>(asked);
  Message& message = content->reply.emplace(Message{"assistant", reply.content()});
  if (!reply.tool_calls.empty())
    message.fields.push_back({"tool_calls", workload::tool_calls_json(reply.tool_calls)});
  if (!reply.reasoning.empty())
    message.fields.push_back({"reasoning_content", json_string(reply.thoughts())});
  return content;
}

Span request_span(const Plan& plan, WallTime anchor, const Record& record) {
  using namespace std::string_view_literals;
  const ApiTraits& api = traits_of(plan.api.type);
  Span span =
      start_span(*record.span, std::string{api.span_name}, anchor + record.start, anchor + record.end);
  span.kind = remote::otlp::SpanKind::client;
  set(span, "gen_ai.operation.name", api.operation);
  set(span, "gen_ai.system", "openai_compatible"sv);
  set(span, "gen_ai.request.model", model_of(plan, record));
  if (record.max_tokens > 0) set(span, "gen_ai.request.max_tokens", record.max_tokens);
  set(span, "llm.request.type", api.operation);
  set(span, "llm.is_streaming", plan.api.streaming);
  if (record.outcome == Outcome::success) set_figures(span, record);
  set_outcome(span, record.outcome, record.error);
  set_place(span, {record.id.phase, record.id.stage});
  set(span, "inferometer.index", record.id.index);
  set(span, "inferometer.schedule_delay", record.start - record.due);
  set(span, "inferometer.label", record.tags.label);
  if (record.turn) set_turn(span, *record.turn);
  if (record.content) set_content(span, *record.content, plan.secrets);
  return span;
}

Span session_span(const SpanContext& context, WallTime anchor, const SessionRecord& session) {
  Span span = start_span(context, "session." + session.id, anchor + session.start, anchor + session.end);
  set(span, "session.id", session.id);
  set(span, "session.num_events", session.turns.size());
  set(span, "session.num_events_completed", metrics::count_turns(session, TurnState::completed));
  set(span, "session.file_path", session.source);
  set_outcome(span, session.outcome, session.error);
  set_place(span, session.stage);
  return span;
}

Span stage_span(const SpanContext& context, WallTime anchor, const StagePlan& stage,
                const StageResult& result) {
  Span span =
      start_span(context, fmt::format("stage.{}", result.stage), anchor + result.start, anchor + result.end);
  set_place(span, {.stage = result.stage});
  set(span, "stage.rate", stage.rate);
  set(span, "stage.concurrency", stage.concurrency);
  if (const auto& sessions = stage.sessions) {
    set(span, "stage.num_sessions", sessions->count);
    set(span, "stage.concurrent_sessions", sessions->concurrent);
    set(span, "stage.session_rate", sessions->rate);
  }
  if (result.status != Status::completed) span.error = name_of(result.status);
  return span;
}

}  // namespace inferometer::engine
