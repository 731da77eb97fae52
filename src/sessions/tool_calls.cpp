#include "sessions/tool_calls.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/json_text.hpp"
#include "json/view.hpp"

namespace inferometer::workload {
namespace {

using Json = json::View;
using wire::ToolCall;

Json field_of(const Message& message, std::string_view key) {
  const auto field = std::ranges::find(message.fields, key, &JsonField::key);
  return field == message.fields.end() ? Json{} : Json::parse(field->json).value_or(Json{});
}

// By its id, or else by its place. Null if the recorded message has too few calls.
const ToolCall* call_answered(const Message& result, std::size_t place, std::span<const ToolCall> recorded) {
  const std::string_view id = field_of(result, "tool_call_id").text();
  const auto call = std::ranges::find(recorded, id, &ToolCall::id);
  if (call != recorded.end()) return &*call;
  return place < recorded.size() ? &recorded[place] : nullptr;
}

}  // namespace

std::vector<ToolCall> tool_calls_of(const Message& message) {
  std::vector<ToolCall> calls;
  field_of(message, "tool_calls").for_each([&](const Json& json) {
    ToolCall& call = calls.emplace_back();
    call.id = json["id"].text();
    call.name = json["function"]["name"].text();
    const Json arguments = json["function"]["arguments"];
    call.arguments = arguments && arguments.text().empty() ? arguments.dump() : std::string{arguments.text()};
  });
  return calls;
}

std::string tool_calls_json(std::span<const ToolCall> calls) {
  std::string json = "[";
  for (const ToolCall& call : calls) {
    json += fmt::format(R"({}{{"id": {}, "type": "function", "function": {{"name": {}, "arguments": {}}}}})",
                        json.size() > 1 ? ", " : "", json_string(call.id), json_string(call.name),
                        json_string(call.arguments));
  }
  return json + ']';
}

void expect_tool_calls(std::size_t calls, const std::string& first_name, const RecordedSessionsPlan& plan,
                       TurnContent& content) {
  const bool forces = plan.tool_choice == ToolChoiceMode::force_recorded;
  // A tool call ends when it is whole, and is of no use if it is cut short.
  content.may_stop_early = calls > 0 || !forces;
  if (calls > 0 && plan.widen_tool_calls)
    content.max_tokens = std::max<std::int64_t>(4 * content.max_tokens, 4096);
  if (!forces) return;
  std::string choice = calls == 0 ? R"("none")" : R"("required")";
  if (calls == 1 && !first_name.empty())
    choice = fmt::format(R"({{"type": "function", "function": {{"name": {}}}}})", json_string(first_name));
  content.fields.push_back({"tool_choice", std::move(choice)});
}

bool have_valid_arguments(std::span<const ToolCall> calls) {
  simdjson::dom::parser strict;
  return std::ranges::all_of(
      calls, [&](const ToolCall& call) { return strict.parse(call.arguments).error() == simdjson::SUCCESS; });
}

bool answer_live_calls(std::span<const ToolCall> recorded, std::span<const ToolCall> live,
                       std::span<Message> following) {
  std::vector<const ToolCall*> unused;
  for (const ToolCall& call : live) unused.push_back(&call);
  std::vector<std::string> ids;
  for (const Message& result : following) {
    if (result.role != "tool") break;
    const ToolCall* answered = call_answered(result, ids.size(), recorded);
    const auto match = std::ranges::find_if(
        unused, [&](const ToolCall* call) { return !answered || call->name == answered->name; });
    if (match == unused.end()) return false;
    ids.push_back(json_string((*match)->id));
    unused.erase(match);
  }
  for (std::size_t i = 0; i < ids.size(); ++i) {
    std::erase_if(following[i].fields, [](const JsonField& field) { return field.key == "tool_call_id"; });
    following[i].fields.push_back({"tool_call_id", ids[i]});
  }
  return true;
}

}  // namespace inferometer::workload
