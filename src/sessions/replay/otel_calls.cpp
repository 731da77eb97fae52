#include "sessions/replay/otel_calls.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "base/json_text.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "input/values.hpp"
#include "sessions/replay/models.hpp"
#include "sessions/replay/otel_spans.hpp"
#include "sessions/tool_calls.hpp"

namespace inferometer::workload {
namespace {

struct TimedSpan {
  const json::Value* span;
  WallTime start, end;

  const std::string& id() const { return (*span)["span_id"].text; }
  const json::Value& attributes() const { return (*span)["attributes"]; }
};

bool same_json(const json::Value& a, const json::Value& b) {
  if (a.kind != b.kind || a.text != b.text || a.children.size() != b.children.size()) return false;
  if (!a.is_object()) return std::ranges::equal(a.children, b.children, same_json);
  return std::ranges::all_of(a.children,
                             [&](const json::Value& member) { return same_json(member, b[member.key]); });
}

const json::Value& input_of(const json::Value& attributes, SpanLayout layout) {
  return layout == SpanLayout::flat ? attributes["gen_ai.input.messages"]
                                    : first_set(attributes, {"gen_ai.input.messages", "gen_ai.prompt"});
}

std::vector<TimedSpan> calls_among(const json::Value& spans, SpanLayout layout, bool include_errors) {
  std::vector<TimedSpan> calls;
  bool lacks_content = false;
  for (const json::Value& span : spans.children) {
    if (!is_model_call(span, layout) || (!include_errors && span["status"]["code"].text == "2")) continue;
    if (!has_input(span, layout)) {
      lacks_content = true;
      continue;
    }
    const WallTime start = time_of(span["start_time"], layout);
    const WallTime end = span["end_time"].text.empty() ? start : time_of(span["end_time"], layout);
    calls.push_back({&span, start, std::max(start, end)});
  }
  if (calls.empty() && lacks_content)
    throw BadRow{
        "its calls have no gen_ai.input.messages or the like: it was recorded without content, or keeps that "
        "where it is not read, such as in log records"};
  check_call_count(calls.size());
  std::ranges::stable_sort(calls, {}, [](const TimedSpan& call) { return std::tie(call.start, call.id()); });

  // Two exporters may have recorded one call.
  std::vector<TimedSpan> distinct;
  for (const TimedSpan& call : calls) {
    const auto same_start = std::ranges::equal_range(distinct, call.start, {}, &TimedSpan::start);
    const auto is_copy = [&](const TimedSpan& kept) {
      return kept.end == call.end && same_json(kept.attributes(), call.attributes());
    };
    if (std::ranges::none_of(same_start, is_copy)) distinct.push_back(call);
  }
  return distinct;
}

std::vector<RecordedMessage> read_input(const json::Value& attributes, SpanLayout layout) {
  const json::Value& input = input_of(attributes, layout);
  if (input.key == "gen_ai.prompt") return {{.role = "user", .texts = {text_in(input)}}};
  const json::Value list = unpacked(input);
  if (!list.is_list() || list.children.empty())
    throw BadRow{"gen_ai.input.messages is not a list of messages"};
  if (list.children.size() > 1 && std::ranges::all_of(list.children, &json::Value::is_text))
    throw BadRow{"it holds several prompts, which one call cannot send"};
  std::vector<RecordedMessage> messages;
  for (const json::Value& message : list.children) {
    if (!message.is_set())
      throw BadRow{"some messages are missing; record with a higher OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"};
    if (!message["role"].is_text()) throw BadRow{"a message has no role: " + excerpt(message.json(), 60)};
    std::ranges::move(read_recorded_message(message), std::back_inserter(messages));
  }
  const json::Value& instructions = attributes["gen_ai.system_instructions"];
  if (layout == SpanLayout::standard && instructions.is_set() && messages.front().role != "system") {
    const std::string text =
        text_in(instructions.text.starts_with("[{") ? unpacked(instructions) : instructions);
    messages.insert(messages.begin(), {.role = "system", .texts = {text}});
  }
  return messages;
}

RecordedMessage read_output(const json::Value& attributes, SpanLayout layout) {
  const json::Value& text =
      first_set(attributes, {"gen_ai.output.text", "gen_ai.completion", "gen_ai.output"});
  const json::Value& messages = first_set(attributes, {"gen_ai.output.messages", "gen_ai.output.message"});
  if (text.is_text() && (layout == SpanLayout::flat || !messages.is_set()))
    return {.role = "assistant", .texts = {text.text}};
  const json::Value choices = unpacked(messages);
  if (choices.children.empty()) return {};
  return read_recorded_message(choices.is_list() ? choices.children.front() : choices).front();
}

std::int64_t output_tokens(const json::Value& attributes, const RecordedMessage& output,
                           std::int64_t fallback) {
  const auto counted =
      token_count(first_set(attributes, {"gen_ai.usage.completion_tokens", "gen_ai.usage.output_tokens"}));
  if (counted > 0) return *counted;
  const std::int64_t characters =
      std::ranges::count_if(output.flat_text(), [](char byte) { return !is_utf8_continuation(byte); });
  return characters == 0 ? fallback : std::max<std::int64_t>(characters / 4, 1);
}

std::string attribute_text(const json::Value& value) {
  if (!value.is_set()) return "default";
  return value.is_text() ? value.text : value.json();
}

std::string header_value(std::string_view text) {
  std::string value;
  for (const char c : trim(text)) {
    const auto byte = static_cast<unsigned char>(c);
    value += byte < ' ' || byte >= 0x7F ? fmt::format("%{:02X}", byte) : std::string{c};
  }
  return value;
}

class SessionReader {
 public:
  SessionReader(SpanLayout layout, const RecordedSessionsPlan& plan) : layout_{layout}, plan_{plan} {}

  void add(const TimedSpan& span, WallTime first_start, bool is_inside_tool) {
    const auto offset = [&](WallTime time) {
      return std::chrono::round<std::chrono::milliseconds>(time - first_start);
    };
    if (to_seconds(span.end - first_start) > max_seconds) throw BadRow{"its spans are over ten years apart"};
    CallOutline outline;
    outline.id = fmt::format("event_{:03}_{}", session_.calls.size(), span.id());
    outline.start = offset(span.start);
    outline.end = offset(span.end);
    const json::Value& attributes = span.attributes();
    for (RecordedMessage& message : read_input(attributes, layout_))
      outline.messages.push_back(number_of(std::move(message)));

    OtelSession::Call& call = session_.calls.emplace_back();
    call.output = read_output(attributes, layout_);
    outline.is_structured = asks_for_json(attributes);
    outline.is_for_user = !is_inside_tool && !outline.is_structured && call.output.calls.empty() &&
                          !ends_in_tool_call(attributes);
    session_.outline.calls.push_back(std::move(outline));
    call.request.max_tokens = output_tokens(attributes, call.output, plan_.default_max_tokens);
    call.request.model = served_model(plan_, attributes["gen_ai.request.model"].text);
    for (const auto& [attribute, header] : plan_.attribute_headers)
      call.request.headers.push_back({header, header_value(attribute_text(attributes[attribute]))});
    for (const auto& [attribute, label] : plan_.attribute_labels)
      call.request.labels.push_back({label, attribute_text(attributes[attribute])});
    add_tools(attributes["gen_ai.tool.definitions"], call);
  }

  OtelSession finish() && { return std::move(session_); }

 private:
  std::uint32_t number_of(RecordedMessage message) {
    Message sent = message.to_send();
    std::string key = json_string(sent.role);
    for (const JsonField& field : sent.fields) key += field.json;
    key += ':' + sent.content;
    const auto [entry, is_new] = numbers_.try_emplace(std::move(key), session_.messages.size());
    if (is_new) session_.messages.push_back(std::move(message));
    return entry->second;
  }

  void add_tools(const json::Value& recorded, OtelSession::Call& call) {
    json::Value definitions;
    std::string tools;
    try {
      definitions = unpacked(recorded);
      tools = tools_to_send(definitions);
    } catch (const BadRow&) {
      // Exporters cut long attributes short, and the call can still be replayed.
      ++session_.unread_tool_lists;
    }
    if (tools.empty()) return;
    std::vector<std::string>& lists = session_.tool_lists;
    call.tools = static_cast<std::uint32_t>(std::ranges::find(lists, tools) - lists.begin());
    if (*call.tools == lists.size()) lists.push_back(std::move(tools));

    const std::vector<wire::ToolCall>& made = call.output.calls;
    const bool is_offered = !made.empty() && defines_tool(definitions, made.front().name);
    expect_tool_calls(made.size(), is_offered ? made.front().name : "", plan_, call.request);
  }

  SpanLayout layout_;
  const RecordedSessionsPlan& plan_;
  OtelSession session_;
  std::unordered_map<std::string, std::uint32_t> numbers_;
};

}  // namespace

WallTime time_of(const json::Value& value, SpanLayout layout) {
  const std::int64_t nanoseconds = parse_number<std::int64_t>(value.text).value_or(-1);
  if (layout == SpanLayout::standard && nanoseconds >= 0) return WallTime{Duration{nanoseconds}};
  const input::Parsed<WallTime> time = input::parse_timestamp(value.text);
  if (time.problem.empty() && time.value >= WallTime{}) return time.value;
  throw BadRow{
      fmt::format("a span's time is {}, not one such as 2025-03-01T10:00:02.5Z", excerpt(value.json(), 40))};
}

bool has_input(const json::Value& span, SpanLayout layout) {
  const json::Value& input = input_of(span["attributes"], layout);
  return !input.children.empty() || (!input.text.empty() && input.text != "[]");
}

TurnContent OtelSession::content(std::uint32_t call, const Turn& turn) const {
  TurnContent made = calls[call].request;
  if (const auto tools = calls[call].tools)
    made.fields.insert(made.fields.begin(), {"tools", tool_lists[*tools]});
  for (const std::uint32_t message : unshared_messages(outline.calls[call], turn))
    made.messages.push_back(messages[message].to_send());
  return made;
}

OtelSession read_otel_session(const json::Value& spans, SpanLayout layout, const RecordedSessionsPlan& plan) {
  const std::vector<TimedSpan> calls = calls_among(spans, layout, plan.include_errors);
  const std::set<std::string> inside_tools = spans_inside_tools(spans);
  SessionReader reader{layout, plan};
  for (const TimedSpan& call : calls) {
    try {
      reader.add(call, calls.front().start, inside_tools.contains(call.id()));
    } catch (const BadRow& bad) {
      throw BadRow{fmt::format("in span \"{}\", {}", excerpt(call.id(), 40), bad.what())};
    }
  }
  return std::move(reader).finish();
}

}  // namespace inferometer::workload
