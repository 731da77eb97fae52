#include "expr/jinja/interpreter.hpp"

#include <fmt/core.h>

#include "expr/jinja/printing.hpp"

namespace inferometer::expr::jinja {

void Interpreter::define(std::string_view name, const Value& value) {
  const auto found = program_.symbols.find(name);
  if (found != program_.symbols.end()) scopes_.set(found->second, value);
}

std::string Interpreter::render() {
  try {
    run(program_.body);
  } catch (const Fault& fault) {
    throw Fault{fault.what(), line_};
  }
  return std::move(output_);
}

Interpreter::Flow Interpreter::run(const Body& body) {
  const Level level{depth_, max_depth};
  for (const Statement& statement : body) {
    budget_.spend(1);
    if (const Flow flow = run(statement); flow != Flow::next) return flow;
  }
  return Flow::next;
}

Interpreter::Flow Interpreter::run(const Statement& statement) {
  using Kind = Statement::Kind;
  const std::vector<Expression>& parts = statement.expressions;
  switch (statement.kind) {
    case Kind::print:
      print(evaluate(parts[0]));
      break;
    case Kind::set:
      assign(parts[0], evaluate(parts[1]));
      break;
    case Kind::macro:
      assign(parts[0], Value::macro(statement, scopes_.current_id()));
      break;
    case Kind::branch:
      return run_branch(statement);
    case Kind::loop:
      return run_loop(statement);
    case Kind::scope:
      return run_scope(statement);
    case Kind::capture:
      return run_capture(statement);
    case Kind::break_loop:
      return Flow::break_loop;
    case Kind::continue_loop:
      return Flow::continue_loop;
  }
  return Flow::next;
}

Interpreter::Flow Interpreter::run_branch(const Statement& statement) {
  std::size_t chosen = 0;
  while (chosen < statement.expressions.size() && !evaluate(statement.expressions[chosen]).is_true())
    ++chosen;
  return run(statement.bodies[chosen]);
}

Value Interpreter::items_of_loop(const Statement& statement) {
  Value list = to_list(evaluate(statement.expressions[1]));
  budget_.spend(list.items().size());
  if (statement.expressions.size() == 2) return list;
  Items kept;
  for (const Value& item : list.items()) {
    const Scopes::Open scope{scopes_};
    assign(statement.expressions[0], item);
    if (evaluate(statement.expressions[2]).is_true()) kept.push_back(item);
  }
  return Value::list(std::move(kept));
}

Interpreter::Flow Interpreter::run_loop(const Statement& statement) {
  const Value list = items_of_loop(statement);
  bool finished_a_pass = false;  // Jinja runs `else` unless some pass reached the end of the body.
  std::int64_t index = 0;
  for (const Value& item : list.items()) {
    const Scopes::Open scope{scopes_};
    assign(statement.expressions[0], item);
    scopes_.set(loop_symbol, Value::loop(list, index++));
    const Flow flow = run(statement.bodies[0]);
    if (flow == Flow::break_loop) break;
    finished_a_pass = finished_a_pass || flow == Flow::next;
  }
  if (finished_a_pass) return Flow::next;
  const Scopes::Open scope{scopes_};
  return run(statement.bodies[1]);
}

Interpreter::Flow Interpreter::run_scope(const Statement& statement) {
  const std::vector<Expression>& parts = statement.expressions;
  Items values;
  for (std::size_t i = 1; i < parts.size(); i += 2) values.push_back(evaluate(parts[i]));
  const Scopes::Open scope{scopes_};
  for (std::size_t i = 0; i < values.size(); ++i) assign(parts[2 * i], values[i]);
  return run(statement.bodies[0]);
}

Interpreter::Flow Interpreter::run_capture(const Statement& statement) {
  {
    const Scopes::Open scope{scopes_};
    const std::size_t start = output_.size();
    const Flow flow = run(statement.bodies[0]);
    captured_ = take_output(start);
    if (flow != Flow::next) return flow;
  }
  const Value value = evaluate(statement.expressions[0]);
  if (statement.expressions.size() == 1) {
    print(value);
  } else {
    assign(statement.expressions[1], value);
  }
  return Flow::next;
}

Value Interpreter::call_macro(const Value& macro, const Arguments& arguments) {
  const Statement& definition = macro.macro_definition();
  const std::vector<Expression>& parts = definition.expressions;
  std::vector<std::string_view> names;
  for (std::size_t i = 1; i < parts.size(); i += 2) names.emplace_back(parts[i].name);
  Items values(names.size());
  arguments.bind_all(names, values);

  const Scopes::Open scope{scopes_, scopes_.position_of(macro.macro_scope())};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const bool given = i < arguments.positional.size() || find_entry(arguments.named, names[i]) != nullptr;
    assign(parts[2 * i + 1], given ? values[i] : evaluate(parts[2 * i + 2]));
  }
  const std::size_t start = output_.size();
  run(definition.bodies[0]);
  return take_output(start);
}

void Interpreter::assign(const Expression& target, const Value& value) {
  line_ = target.line;
  if (target.kind == Expression::Kind::variable) {
    scopes_.set(target.symbol, value);
  } else if (target.kind == Expression::Kind::attribute) {
    set_entry(evaluate(target.operands[0]).namespace_entries(), target.value, value);
  } else {
    const Value list = to_list(value);
    if (list.items().size() != target.operands.size()) {
      throw Fault{
          fmt::format("cannot unpack {} values into {} names", list.items().size(), target.operands.size())};
    }
    budget_.spend(target.operands.size());
    for (std::size_t i = 0; i < target.operands.size(); ++i) assign(target.operands[i], list.items()[i]);
  }
}

void Interpreter::print(const Value& value) {
  budget_.spend_bytes(value.deep_size());
  append_text(output_, value);
}

Value Interpreter::take_output(std::size_t from) {
  Value text = Value::string(output_.substr(from));
  output_.resize(from);
  return text;
}

}  // namespace inferometer::expr::jinja
