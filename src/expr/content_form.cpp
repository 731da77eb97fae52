#include <set>

#include "expr/chat_preparation.hpp"

namespace inferometer::expr {
namespace {

using jinja::Expression;
using jinja::Statement;
using Kind = Expression::Kind;
using Names = std::set<std::string>;

struct Loop {
  const Expression* target;
  const Expression* items;
  const Statement* macro;  // The one that it is in, or null.
};

// What the search looks at, in the order of the source.
struct Outline {
  std::vector<Loop> loops;
  std::multimap<std::string, std::string> copies;  // From a name to those that are set to it.
  std::multimap<std::string, const Expression*> calls;
};

// "messages" or "ns.rest"; empty for anything longer.
std::string variable_of(const Expression& expression) {
  if (expression.kind == Kind::variable) return expression.name;
  if (expression.kind != Kind::attribute || expression.operands[0].kind != Kind::variable) return {};
  const bool is_target = expression.value.is_text();
  return expression.operands[0].name + '.' + (is_target ? expression.value.text() : expression.name);
}

const Expression& before_filters(const Expression& expression) {
  const Expression* inner = &expression;
  while (inner->kind == Kind::filter || inner->kind == Kind::slice) inner = inner->operands.data();
  return *inner;
}

void add_copies(const Expression& target, const Expression& value, Outline& outline) {
  const std::string name = variable_of(target);
  if (name.empty()) return;
  const auto add = [&](const Expression& from, const std::string& to) {
    outline.copies.emplace(variable_of(before_filters(from)), to);
  };
  add(value, name);
  if (value.kind != Kind::call || variable_of(value.operands[0]) != "namespace") return;
  for (const Expression& argument : value.operands) {
    if (argument.kind == Kind::named_argument) add(argument.operands[0], name + '.' + argument.value.text());
  }
}

void add_calls(const Expression& expression, Outline& outline) {
  if (expression.kind == Kind::call) outline.calls.emplace(variable_of(expression.operands[0]), &expression);
  for (const Expression& operand : expression.operands) add_calls(operand, outline);
}

void add_body(const jinja::Body& body, const Statement* macro, Outline& outline) {
  for (const Statement& statement : body) {
    const std::vector<Expression>& parts = statement.expressions;
    if (statement.kind == Statement::Kind::loop) outline.loops.push_back({parts.data(), &parts[1], macro});
    if (statement.kind == Statement::Kind::set) add_copies(parts[0], parts[1], outline);
    for (const Expression& part : parts) add_calls(part, outline);
    for (const jinja::Body& inner : statement.bodies)
      add_body(inner, statement.kind == Statement::Kind::macro ? &statement : macro, outline);
  }
}

Names names_of_conversation(const Outline& outline) {
  Names names{"messages"};
  for (std::vector<std::string> open{"messages"}; !open.empty();) {
    const auto [first, last] = outline.copies.equal_range(open.back());
    open.pop_back();
    for (auto copy = first; copy != last; ++copy) {
      if (names.insert(copy->second).second) open.push_back(copy->second);
    }
  }
  return names;
}

bool is_content(const Expression& whole, const Names& messages) {
  const Expression& access = before_filters(whole);
  if (access.kind != Kind::attribute && access.kind != Kind::item) return false;
  if (!messages.contains(variable_of(access.operands[0]))) return false;
  if (access.kind == Kind::attribute) return access.name == "content";
  const Expression& key = access.operands[1];
  return key.kind == Kind::constant && key.value.is_text() && key.value.text() == "content";
}

// The parameters of a macro that some call gives a message's content.
Names content_parameters(const Statement& macro, const Outline& outline, const Names& messages) {
  Names names;
  const auto [first, last] = outline.calls.equal_range(macro.expressions[0].name);
  for (auto call = first; call != last; ++call) {
    const std::vector<Expression>& arguments = call->second->operands;
    for (std::size_t i = 1; i < arguments.size(); ++i) {
      if (arguments[i].kind == Kind::named_argument) {
        if (is_content(arguments[i].operands[0], messages)) names.insert(arguments[i].value.text());
      } else if (2 * i < macro.expressions.size() && is_content(arguments[i], messages)) {
        names.insert(macro.expressions[2 * i - 1].name);
      }
    }
  }
  return names;
}

}  // namespace

ContentForm content_form_of(const jinja::Template& program) {
  Outline outline;
  add_body(program.body, nullptr, outline);
  const Names conversation = names_of_conversation(outline);
  Names messages;
  for (const Loop& loop : outline.loops) {
    if (!conversation.contains(variable_of(before_filters(*loop.items)))) continue;
    // vLLM gives up at a loop that unpacks its items.
    if (loop.target->kind != Kind::variable) return ContentForm::text;
    messages.insert(loop.target->name);
  }
  std::map<const Statement*, Names> contents{{nullptr, {"content"}}};  // Its plain names, by macro.
  for (const Loop& loop : outline.loops) {
    if (!contents.contains(loop.macro))
      contents[loop.macro] = content_parameters(*loop.macro, outline, messages);
    if (is_content(*loop.items, messages) || contents[loop.macro].contains(variable_of(*loop.items)))
      return loop.target->kind == Kind::variable ? ContentForm::parts : ContentForm::text;
  }
  return ContentForm::text;
}

}  // namespace inferometer::expr
