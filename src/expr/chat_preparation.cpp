#include "expr/chat_preparation.hpp"

#include <algorithm>
#include <iterator>
#include <span>

namespace inferometer::expr {
namespace {

using jinja::Entries;
using jinja::Items;
using jinja::Value;
using Type = Value::Type;
using Keys = std::initializer_list<std::string_view>;

// None if it is missing.
Value member(const Value& object, std::string_view key) {
  const Value* value = jinja::find_entry(object.entries(), key);
  return value ? *value : Value::none();
}

bool is(const Value& value, std::string_view text) { return value.is_text() && value.text() == text; }

void put(Entries& entries, std::string_view key, Value value) {
  jinja::set_entry(entries, Value::string(std::string{key}), std::move(value));
}

void copy_given(const Value& from, Keys keys, Entries& to) {
  for (const std::string_view key : keys) {
    if (Value value = member(from, key); value.is_given()) put(to, key, std::move(value));
  }
}

void copy_all_but(const Value& from, Keys keys, Entries& to) {
  for (const auto& entry : from.entries()) {
    if (std::ranges::find(keys, entry.first.text()) == keys.end()) to.push_back(entry);
  }
}

struct TextPart {
  Value text;
  Entries extras;  // Such as `cache_control`.
};

std::vector<TextPart> text_parts(const Value& content) {
  if (!content.is_given()) return {};
  if (content.is_text()) return {{content}};
  std::vector<TextPart> parts;
  for (const Value& part : content.items()) {
    const Value type = member(part, "type");
    const Value text = member(part, is(type, "refusal") || is(type, "thinking") ? type.text() : "text");
    if (!text.is_given()) continue;
    parts.push_back({text});
    copy_all_but(part, {"type", "text", "refusal", "thinking", "closed"}, parts.back().extras);
  }
  return parts;
}

// Claude Code opens its system prompt with a line that differs in each request.
void drop_billing_lines(std::vector<TextPart>& parts) {
  std::vector<TextPart> kept;
  for (TextPart& part : parts) {
    if (const std::string& text = part.text.text(); text.starts_with("x-anthropic-billing-header")) {
      const std::size_t end = text.find('\n');
      if (end == std::string::npos || end + 1 == text.size()) continue;
      part.text = Value::string(text.substr(end + 1));
    }
    kept.push_back(std::move(part));
  }
  parts = std::move(kept);
}

Value joined(std::span<const TextPart> parts, std::string_view separator) {
  if (parts.size() == 1) return parts.front().text;
  std::string text;
  for (const TextPart& part : parts)
    text.append(&part == parts.data() ? "" : separator).append(part.text.text());
  return Value::string(std::move(text));
}

void drop_empty(std::vector<TextPart>& parts) {
  std::erase_if(parts, [](const TextPart& part) { return part.text.text().empty(); });
}

Value content_of(const Value& message, const Value& role, ContentForm form) {
  Value content = member(message, "content");
  if (is(role, "assistant") && !content.is_true() && member(message, "refusal").is_true())
    content = member(message, "refusal");
  std::vector<TextPart> parts = text_parts(content);
  if (is(role, "system")) drop_billing_lines(parts);
  if (form == ContentForm::text) drop_empty(parts);
  if (form == ContentForm::text || is(role, "tool")) return joined(parts, "\n");
  Items list;
  // Only a prompt that is rendered for the server has these, for the template's placeholders.
  if (content.is(Type::list)) {
    std::ranges::copy_if(content.items(), std::back_inserter(list),
                         [](const Value& part) { return is(member(part, "type"), "image"); });
  }
  for (const TextPart& part : parts) {
    Entries entries;
    put(entries, "type", Value::string("text"));
    put(entries, "text", part.text);
    entries.insert(entries.end(), part.extras.begin(), part.extras.end());
    list.push_back(Value::dict(std::move(entries)));
  }
  return Value::list(std::move(list));
}

// A model may have written anything here, and the conversation must go on: what is no object is an empty one.
Value arguments_of(const Value& function) {
  Value arguments = member(function, "arguments");
  try {
    if (arguments.is_text()) arguments = jinja::from_json(arguments.text());
  } catch (const jinja::Fault&) {
    return Value::dict({});
  }
  return arguments.is(Type::dict) ? arguments : Value::dict({});
}

Value prepared_call(const Value& call) {
  const Value given = member(call, "function");
  Entries function;
  put(function, "arguments", arguments_of(given));
  copy_given(given, {"name"}, function);
  copy_all_but(given, {"arguments", "name"}, function);
  Entries entries;
  copy_given(call, {"id"}, entries);
  put(entries, "function", Value::dict(std::move(function)));
  copy_given(call, {"type"}, entries);
  copy_all_but(call, {"id", "function", "type"}, entries);
  return Value::dict(std::move(entries));
}

void add_assistant_fields(const Value& message, Entries& entries) {
  if (const Value calls = member(message, "tool_calls"); calls.is_true()) {
    Items list;
    for (const Value& call : calls.items()) list.push_back(prepared_call(call));
    put(entries, "tool_calls", Value::list(std::move(list)));
  }
  Value reasoning = member(message, "reasoning");
  if (!reasoning.is_given()) reasoning = member(message, "reasoning_content");
  if (!reasoning.is_given()) return;
  entries.emplace(entries.begin(), Value::string("thinking"), reasoning);
  put(entries, "reasoning", reasoning);
  put(entries, "reasoning_content", reasoning);
}

Value prepared_message(const Value& message, TemplateNeeds needs) {
  const Value role = member(message, "role");
  const bool is_developer = is(role, "developer");
  Entries entries;
  put(entries, "role", is_developer && !needs.knows_developer ? Value::string("system") : role);
  put(entries, "content", content_of(message, role, needs.content));
  if (is(role, "assistant")) add_assistant_fields(message, entries);
  if (is(role, "tool")) copy_given(message, {"tool_call_id"}, entries);
  copy_given(message, {"name", "task"}, entries);
  if (is_developer && needs.knows_developer) copy_given(message, {"tools"}, entries);
  return Value::dict(std::move(entries));
}

bool is_system(const Value& message) { return is(member(message, "role"), "system"); }

// Some templates refuse a system message anywhere but first.
void gather_system_messages(Items& messages) {
  if (std::none_of(messages.begin() + 1, messages.end(), is_system)) return;
  std::vector<TextPart> texts;
  for (const Value& message : messages) {
    if (is_system(message)) texts.push_back({joined(text_parts(member(message, "content")), "\n")});
  }
  drop_empty(texts);
  std::erase_if(messages, is_system);
  Entries entries;
  put(entries, "role", Value::string("system"));
  put(entries, "content", joined(texts, "\n\n"));
  messages.insert(messages.begin(), Value::dict(std::move(entries)));
}

Value prepared_tool(const Value& tool) {
  const Value nested = member(tool, "function");
  const Value& given = nested.is_given() ? nested : tool;  // The other APIs' tools are flat.
  Entries function;
  for (const std::string_view key : {"name", "description", "parameters"})
    put(function, key, member(given, key));
  copy_given(given, {"strict"}, function);
  copy_given(tool, {"defer_loading"}, function);
  copy_given(given, {"defer_loading"}, function);
  Entries entries;
  put(entries, "type", Value::string("function"));
  put(entries, "function", Value::dict(std::move(function)));
  if (nested.is_given()) copy_given(tool, {"defer_loading"}, entries);
  return Value::dict(std::move(entries));
}

}  // namespace

Value prepared_messages(const Value& messages, TemplateNeeds needs) {
  Items list;
  bool has_developer = false;
  for (const Value& message : messages.items()) {
    list.push_back(prepared_message(message, needs));
    has_developer = has_developer || is(member(message, "role"), "developer");
  }
  if (has_developer && !needs.knows_developer) gather_system_messages(list);
  return Value::list(std::move(list));
}

Value prepared_tools(const Value& tools) {
  if (!tools.is_true()) return Value::none();
  Items list;
  for (const Value& tool : tools.items()) list.push_back(prepared_tool(tool));
  return Value::list(std::move(list));
}

}  // namespace inferometer::expr
