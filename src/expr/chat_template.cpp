#include "expr/chat_template.hpp"

#include <fmt/core.h>

#include <optional>

#include "core/error.hpp"
#include "expr/jinja/from_json.hpp"
#include "expr/jinja/interpreter.hpp"
#include "expr/jinja/parser.hpp"

namespace inferometer::expr {
namespace {

using jinja::Value;

// Turns a Fault into an Error that says where it is.
auto reported_in(const std::string& origin, const auto& action) {
  try {
    return action();
  } catch (const jinja::Fault& fault) {
    throw Error{
        Diagnostic{.file = origin, .line = static_cast<std::uint64_t>(fault.line), .problem = fault.what()}};
  }
}

// None for text that is empty or null.
Value read_part(std::string_view name, std::string_view json, Value::Type type) {
  try {
    Value value = json.empty() ? Value::none() : jinja::from_json(json);
    if (value.is_given() && !value.is(type))
      value.fail_expecting(type == Value::Type::list ? "a list" : "a dict");
    return value;
  } catch (const jinja::Fault& fault) {
    throw Error{fmt::format("cannot read the conversation's {}: {}", name, fault.what())};
  }
}

}  // namespace

struct ChatTemplate::Parsed {
  std::string origin;
  jinja::Template standard;
  std::optional<jinja::Template> tool_use;
  std::vector<std::pair<std::string, Value>> special_tokens;

  std::string render(const Value& messages, const Value& tools, const Value& variables,
                     bool add_generation_prompt) const {
    jinja::Interpreter interpreter{tool_use && tools.is_given() ? *tool_use : standard};
    for (const auto& [name, token] : special_tokens) interpreter.define(name, token);
    interpreter.define("documents", Value::none());
    if (variables.is_given()) {
      for (const auto& [name, value] : variables.entries()) interpreter.define(name.text(), value);
    }
    interpreter.define("messages", messages);
    interpreter.define("tools", tools);
    interpreter.define("add_generation_prompt", Value::boolean(add_generation_prompt));
    return interpreter.render();
  }
};

ChatTemplate::ChatTemplate(const ChatTemplateSource& source) {
  Parsed parsed{.origin = source.origin};
  reported_in(source.origin, [&] {
    parsed.standard = jinja::parse(source.text);
    if (!source.tool_use_text.empty()) parsed.tool_use = jinja::parse(source.tool_use_text);
    for (const auto& [name, token] : source.special_tokens) {
      parsed.special_tokens.emplace_back(name, Value::string(token));
    }
  });
  parsed_ = std::make_shared<const Parsed>(std::move(parsed));
}

std::string ChatTemplate::render(std::span<const Message> messages, bool add_generation_prompt) const {
  return reported_in(parsed_->origin, [&] {
    const Value role = Value::string("role");
    const Value content = Value::string("content");
    jinja::Items list;
    for (const Message& message : messages) {
      list.push_back(
          Value::dict({{role, Value::string(message.role)}, {content, Value::string(message.content)}}));
    }
    return parsed_->render(Value::list(std::move(list)), Value::none(), Value::none(), add_generation_prompt);
  });
}

std::string ChatTemplate::render_json(const JsonConversation& conversation,
                                      bool add_generation_prompt) const {
  const Value messages = read_part("messages", conversation.messages, Value::Type::list);
  if (!messages.is_given()) throw Error{"the conversation has no messages"};
  const Value tools = read_part("tools", conversation.tools, Value::Type::list);
  const Value variables = read_part("variables", conversation.variables, Value::Type::dict);
  return reported_in(parsed_->origin,
                     [&] { return parsed_->render(messages, tools, variables, add_generation_prompt); });
}

}  // namespace inferometer::expr
