#include "sessions/replay/otel_messages.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/json_text.hpp"
#include "base/text.hpp"
#include "sessions/replay/otel_spans.hpp"

namespace inferometer::workload {
namespace {

wire::ToolCall read_call(const json::Value& call) {
  const json::Value& function = call["function"].is_object() ? call["function"] : call;
  const json::Value& arguments = first_set(function, {"arguments", "input", "args"});
  wire::ToolCall read;
  read.id = first_set(call, {"id", "toolCallId"}).text;
  read.name = first_set(function, {"name", "toolName"}).text;
  read.arguments = "{}";
  if (arguments.is_set()) read.arguments = arguments.is_text() ? arguments.text : arguments.json();
  return read;
}

std::string chat_role(const std::string& role) {
  if (role == "developer") return "system";
  if (role == "human") return "user";
  return role == "model" || role == "ai" ? "assistant" : role;
}

void read_part(const json::Value& part, RecordedMessage& message, std::vector<RecordedMessage>& results) {
  const std::string& type = part["type"].text;
  if (type == "tool_call" || type == "tool_use" || type == "tool-call") {
    message.calls.push_back(read_call(part));
  } else if (type == "tool_call_response" || type == "tool_result" || type == "tool-result") {
    const json::Value& result = part["output"]["value"].is_set()
                                    ? part["output"]["value"]
                                    : first_set(part, {"result", "response", "content"});
    results.push_back({.role = "tool",
                       .texts = {text_in(result)},
                       .answers = first_set(part, {"tool_use_id", "id", "toolCallId"}).text});
  } else if (type.empty() || type.ends_with("text")) {
    std::string text = text_in(part.is_object() ? first_set(part, {"content", "text"}) : part);
    if (!text.empty()) message.texts.push_back(std::move(text));
  }
}

}  // namespace

std::vector<std::string> RecordedMessage::pieces() const {
  std::vector<std::string> all = texts;
  for (const wire::ToolCall& call : calls)
    all.push_back(fmt::format("<|tool_call|>{}<|tool_args|>{}<|end|>", call.name, call.arguments));
  return all;
}

std::string RecordedMessage::flat_text() const { return fmt::to_string(fmt::join(pieces(), "\n")); }

Message RecordedMessage::to_send() const {
  Message message;
  message.role = role;
  for (const std::string& text : texts) message.content += text;
  for (const wire::ToolCall& call : calls) {
    if (call.id.empty())
      throw BadRow{fmt::format("a call of the tool \"{}\" has no id", excerpt(call.name, 60))};
  }
  if (!calls.empty()) message.fields.push_back({"tool_calls", tool_calls_json(calls)});
  if (!answers.empty()) message.fields.push_back({"tool_call_id", json_string(answers)});
  return message;
}

std::vector<RecordedMessage> read_recorded_message(const json::Value& message) {
  if (!message.is_object()) throw BadRow{"a message is not an object: " + excerpt(message.json(), 60)};
  RecordedMessage whole;
  whole.role = chat_role(message["role"].text);
  if (whole.role == "tool") whole.answers = message["tool_call_id"].text;
  std::vector<RecordedMessage> results;
  const json::Value& content = first_set(message, {"content", "parts"});
  if (content.is_list()) {
    for (const json::Value& part : content.children) read_part(part, whole, results);
  } else if (std::string text = text_in(content); !text.empty()) {
    whole.texts.push_back(std::move(text));
  }
  for (const json::Value& call : message["tool_calls"].children) whole.calls.push_back(read_call(call));

  // Results must follow their calls at once, so text beside them cannot be a message of its own.
  if (results.empty() || !whole.calls.empty()) {
    results.insert(results.begin(), std::move(whole));
  } else {
    results.front().texts.insert(results.front().texts.begin(), whole.texts.begin(), whole.texts.end());
  }
  return results;
}

std::string text_in(const json::Value& value) {
  if (!value.is_list()) return value.is_object() ? value.json() : value.text;
  std::string text;
  for (const json::Value& block : value.children) {
    const json::Value& inner = block.is_object() ? first_set(block, {"text", "content"}) : block;
    const bool is_data = !inner.is_text() && !block["type"].is_set();
    if (is_data) return value.json();
    text += inner.text;
  }
  return text;
}

}  // namespace inferometer::workload
