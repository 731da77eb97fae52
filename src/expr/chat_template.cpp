#include "expr/chat_template.hpp"

#include <fmt/core.h>

#include <functional>
#include <optional>

#include "base/error.hpp"
#include "expr/chat_preparation.hpp"
#include "expr/jinja/interpreter.hpp"
#include "expr/jinja/printing.hpp"
#include "expr/jinja/syntax.hpp"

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

Value read_or_none(std::string_view json) { return json.empty() ? Value::none() : jinja::from_json(json); }

// `prepare` is given None for text that is empty or null.
Value read_part(std::string_view name, std::string_view json, Value::Type type, const auto& prepare) {
  try {
    const Value value = read_or_none(json);
    if (value.is_given() && !value.is(type))
      value.fail_expecting(type == Value::Type::list ? "a list" : "a dict");
    return prepare(value);
  } catch (const jinja::Fault& fault) {
    throw Error{fmt::format("cannot read the conversation's {}: {}", name, fault.what())};
  }
}

// One of a model's templates.
struct Variant {
  Variant(std::string name, std::string_view text)
      : origin{std::move(name)}, program{reported_in(origin, [&] { return jinja::parse(text); })} {
    const auto mentions = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
    needs = {content_form_of(program), mentions(R"("developer")") || mentions("'developer'")};
  }

  std::string origin;
  jinja::Template program;
  TemplateNeeds needs;
};

}  // namespace

struct ChatTemplate::Parsed {
  Variant standard;
  std::optional<Variant> tool_use;
  std::vector<std::pair<std::string, Value>> special_tokens;

  const Variant& variant_for(const Value& tools) const {
    return tool_use && tools.is_given() ? *tool_use : standard;
  }

  std::string render(const Value& messages, const Value& tools, const Value& variables,
                     bool add_generation_prompt) const {
    jinja::Interpreter interpreter{variant_for(tools).program};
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
  Parsed parsed{.standard = {source.origin, source.text}};
  if (!source.tool_use_text.empty())
    parsed.tool_use.emplace("the tool_use template beside " + source.origin, source.tool_use_text);
  for (const auto& [name, token] : source.special_tokens)
    parsed.special_tokens.emplace_back(name, Value::string(token));
  parsed_ = std::make_shared<const Parsed>(std::move(parsed));
}

std::string ChatTemplate::render(std::span<const Message> messages, bool add_generation_prompt) const {
  return reported_in(parsed_->standard.origin, [&] {
    const Value role = Value::string("role");
    const Value content = Value::string("content");
    jinja::Items list;
    for (const Message& message : messages) {
      list.push_back(
          Value::dict({{role, Value::string(message.role)}, {content, Value::string(message.content)}}));
    }
    return parsed_->render(prepared_messages(Value::list(std::move(list)), parsed_->standard.needs),
                           Value::none(), Value::none(), add_generation_prompt);
  });
}

std::string ChatTemplate::render_json(const JsonConversation& conversation,
                                      bool add_generation_prompt) const {
  const Value tools = read_part("tools", conversation.tools, Value::Type::list, prepared_tools);
  const Variant& variant = parsed_->variant_for(tools);
  const Value messages =
      read_part("messages", conversation.messages, Value::Type::list, [&](const Value& given) {
        if (!given.is_given()) throw Error{"the conversation has no messages"};
        return prepared_messages(given, variant.needs);
      });
  const Value variables = read_part("variables", conversation.variables, Value::Type::dict, std::identity{});
  return reported_in(variant.origin,
                     [&] { return parsed_->render(messages, tools, variables, add_generation_prompt); });
}

std::string template_variables(std::string_view chat_template_kwargs, std::string_view reasoning_effort) {
  try {
    const Value given = read_or_none(chat_template_kwargs);
    jinja::Entries variables = given.is_given() ? given.entries() : jinja::Entries{};
    if (const Value effort = read_or_none(reasoning_effort); effort.is_given()) {
      jinja::set_entry(variables, Value::string("reasoning_effort"), effort);
      if (!jinja::find_entry(variables, "enable_thinking"))
        variables.emplace_back(Value::string("enable_thinking"), Value::boolean(effort.text() != "none"));
    }
    // vLLM takes these for "not set".
    std::erase_if(variables, [](const auto& entry) {
      return !entry.second.is_given() || (entry.second.is_text() && entry.second.text() == "auto");
    });
    return jinja::to_json(Value::dict(std::move(variables)), {});
  } catch (const jinja::Fault& fault) {
    throw Error{fmt::format("cannot read chat_template_kwargs or reasoning_effort: {}", fault.what())};
  }
}

}  // namespace inferometer::expr
