
#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/names.hpp"
#include "sessions/replay/otel_spans.hpp"

namespace inferometer::workload {
namespace {

using Kind = json::Value::Kind;
using Names = std::initializer_list<std::string_view>;

constexpr std::size_t max_name_bytes = 200;  // Which bounds the nesting.

bool is_number(std::string_view name) {
  return !name.empty() && name.find_first_not_of("0123456789") == std::string_view::npos;
}

// `path` is such as "0.message.tool_calls.1.tool_call.id".
void put(json::Value& tree, std::string_view path, const json::Value& value) {
  constexpr auto wrappers = name_list("message", "message_content", "tool_call", "tool");
  json::Value* node = &tree;
  while (!path.empty()) {
    std::string_view name = path.substr(0, path.find('.'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    if (!path.empty() && std::ranges::count(wrappers, name) > 0) continue;
    if (name == "contents") name = "parts";
    node->kind = is_number(name) ? Kind::list : Kind::object;
    const auto child =
        std::ranges::find(node->children.rbegin(), node->children.rend(), name, &json::Value::key);
    node = child == node->children.rend()
               ? &node->children.emplace_back(json::Value{.key = std::string{name}})
               : &*child;
  }
  *node = {value.kind, node->key, value.text, value.children};
}

bool spells_messages(const json::Value& value) {
  const json::Value list = unpacked_if_json(value);
  return value.text.starts_with(R"([{"role")") ||
         (list.is_list() && !list.children.empty() && list.children.front()["role"].is_text());
}

void settle(json::Value& node) {
  const bool holds_blocks = node.key == "content" && node.text.starts_with(R"([{"type")");
  if (holds_blocks || node.key == "parameters" || node.key == "tool_calls") node = unpacked_if_json(node);
  if (node.key == "parameters") return;
  for (json::Value& child : node.children) settle(child);
  if (!node.is_list() || node.children.empty() || !is_number(node.children.front().key)) return;
  std::ranges::sort(node.children, {}, [](const json::Value& item) {
    return std::pair{item.key.size(), std::string_view{item.key}};
  });
  if (node.children.back().key != std::to_string(node.children.size() - 1)) node.children.emplace_back();
}

// The first of these that is there, as one attribute or as numbered ones.
json::Value find_any(const json::Value& attributes, Names names) {
  for (const std::string_view name : names) {
    json::Value tree;
    for (const json::Value& attribute : attributes.children) {
      const std::string_view key = attribute.key;
      const bool is_numbered = key.size() > name.size() + 1 && key.starts_with(name) &&
                               key[name.size()] == '.' && is_number(key.substr(name.size() + 1, 1));
      if (is_numbered && key.size() <= max_name_bytes) put(tree, key.substr(name.size() + 1), attribute);
    }
    settle(tree);
    if (tree.is_set()) return tree;
    // Alone, these two are one text, unless that spells messages.
    const json::Value& whole = attributes[name];
    const bool is_text = (name == "gen_ai.prompt" || name == "gen_ai.completion") && !spells_messages(whole);
    if (whole.is_set() && !is_text) return whole;
  }
  return {};
}

// OpenInference lists a completion's texts. Several prompts stay texts, which no call can be made of.
json::Value completion_text(const json::Value& attributes, std::string_view name, const char* role) {
  json::Value texts = find_any(attributes, {name});
  if (!texts.is_list() || texts.children.empty()) return {};
  for (json::Value& item : texts.children) {
    if (item.is_object()) item = text_member("", first_set(item, {"prompt", "completion"})["text"].text);
  }
  if (texts.children.size() > 1 && name == "llm.prompts") return texts;
  return json::list(
      {json::object({{"role", json::text(role)}, {"content", json::text(texts.children.front().text)}})});
}

// Empty unless the event is one message.
std::string_view role_of_event(const json::Value& event) {
  for (const std::string_view role : {"system", "user", "assistant", "tool"}) {
    if (event.key == fmt::format("gen_ai.{}.message", role)) return role;
  }
  const json::Value& prompt = event["gen_ai.prompt"];
  return prompt.is_text() && !spells_messages(prompt) ? "user" : "";
}

// Returns whether it has content, which instrumentations leave out unless asked.
bool add_message(const json::Value& event, std::string_view role, const std::string& prefix,
                 json::Value& attributes) {
  json::Value body =
      event["gen_ai.event.content"].is_set() ? unpacked_if_json(event["gen_ai.event.content"]) : event;
  if (const json::Value inner = unpacked_if_json(body["message"]);
      inner["content"].is_set() || inner["tool_calls"].is_set())
    body = inner;
  bool has_content = false;
  attributes.children.push_back(text_member(prefix + "role", std::string{role}));
  for (json::Value& member : body.children) {
    if (member.key.starts_with("message.")) member.key.erase(0, member.key.find('.') + 1);
    if (member.key == "message" || member.key == "gen_ai.prompt") member.key = "content";
    if (member.key == "id") member.key = "tool_call_id";
    const bool is_content = member.key.starts_with("content") || member.key.starts_with("tool_calls");
    if (!is_content && member.key != "tool_call_id") continue;
    has_content = has_content || (member.key.starts_with("content") && member.is_set()) ||
                  (is_content && role == "assistant");
    member.key.insert(0, prefix);
    attributes.children.push_back(std::move(member));
  }
  return has_content;
}

// The events as attributes: numbered ones for those that are a message each, and the others' own.
json::Value attributes_of_events(const json::Value& events) {
  json::Value attributes{.kind = Kind::object};
  json::Value asked;
  std::size_t count = 0;
  bool has_content = false;
  bool has_choice = false;
  for (const json::Value& event : events.children) {
    if (const std::string_view role = role_of_event(event); !role.empty()) {
      const bool has_own = add_message(event, role, fmt::format("gen_ai.prompt.{}.", count++), asked);
      has_content = has_content || (has_own && role != "assistant");
    } else if (event.key == "gen_ai.choice") {
      if (!std::exchange(has_choice, true))
        add_message(event, "assistant", "gen_ai.completion.0.", attributes);
    } else if (event.key.starts_with("gen_ai.")) {
      std::ranges::copy(event.children, std::back_inserter(attributes.children));
    }
  }
  if (has_content) std::ranges::move(asked.children, std::back_inserter(attributes.children));
  return attributes;
}

json::Value vercel_output(const json::Value& attributes) {
  const json::Value& text = first_set(attributes, {"ai.response.text", "ai.response.object"});
  const json::Value calls = unpacked_if_json(attributes["ai.response.toolCalls"]);
  if (!text.is_set() && !calls.is_set()) return {};
  return json::object(
      {{"role", json::text("assistant")}, {"content", json::text(text.text)}, {"tool_calls", calls}});
}

json::Value tools_of(const json::Value& attributes) {
  json::Value tools = find_any(attributes, {"llm.tools", "llm.request.functions", "ai.prompt.tools"});
  for (json::Value& tool : tools.children) {
    tool = unpacked_if_json(tool["json_schema"].is_set() ? tool["json_schema"] : tool);
    for (json::Value& member : tool.children) {
      if (member.key == "inputSchema") member.key = "parameters";
    }
  }
  return tools;
}

// The spans around a call, such as a chain's or an agent's, may record its messages too.
bool is_call(const json::Value& attributes) {
  const std::string& operation = attributes["ai.operationId"].text;
  const std::string& type = attributes["llm.request.type"].text;
  constexpr auto types = name_list("chat", "completion", "acompletion", "text_completion", "atext_completion",
                                   "responses", "aresponses", "anthropic_messages");
  return attributes["openinference.span.kind"].text == "LLM" || std::ranges::count(types, type) > 0 ||
         operation.ends_with(".doGenerate") || operation.ends_with(".doStream");
}

}  // namespace

void add_genai_attributes(json::Value& attributes, const json::Value& events) {
  if (!attributes.is_object()) return;
  const auto add = [&](std::string_view name, json::Value value) {
    if (!value.is_set() || attributes[name].is_set()) return;
    value.key = name;
    attributes.children.insert(attributes.children.begin(), std::move(value));
  };
  const auto copy = [&](std::string_view name, Names others) {
    if (!attributes[name].is_set()) add(name, find_any(attributes, others));
  };
  if (is_call(attributes)) add("gen_ai.operation.name", text_member("", "chat"));
  copy("gen_ai.input.messages",
       {"gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "ai.prompt.messages"});
  copy("gen_ai.output.messages", {"gen_ai.output.messages", "llm.output_messages", "gen_ai.completion"});
  add("gen_ai.output.messages", vercel_output(attributes));
  add("gen_ai.input.messages", completion_text(attributes, "llm.prompts", "user"));
  add("gen_ai.output.messages", completion_text(attributes, "llm.choices", "assistant"));
  const json::Value told = attributes_of_events(events);
  add("gen_ai.input.messages", find_any(told, {"gen_ai.input.messages", "gen_ai.prompt"}));
  add("gen_ai.output.messages", find_any(told, {"gen_ai.output.messages", "gen_ai.completion"}));
  for (const std::string_view name : {"gen_ai.system_instructions", "gen_ai.tool.definitions",
                                      "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"})
    add(name, told[name]);
  if (!spells_messages(told["gen_ai.completion"])) add("gen_ai.completion", told["gen_ai.completion"]);
  add("gen_ai.tool.definitions", tools_of(attributes));
  copy("gen_ai.request.model", {"llm.model_name", "ai.model.id"});
  copy("gen_ai.usage.input_tokens",
       {"llm.token_count.prompt", "ai.usage.inputTokens", "ai.usage.promptTokens"});
  copy("gen_ai.usage.output_tokens",
       {"llm.token_count.completion", "ai.usage.outputTokens", "ai.usage.completionTokens"});
}

}  // namespace inferometer::workload
