#include <fmt/core.h>

#include "expr/jinja/interpreter.hpp"
#include "expr/jinja/operators.hpp"

namespace inferometer::expr::jinja {
namespace {

using Kind = Expression::Kind;
using Type = Value::Type;

// Namespaces last until the rendering ends, so they cost more than the time to make them.
constexpr std::uint64_t namespace_steps = 16;

}  // namespace

Value Interpreter::evaluate(const Expression& expression) {
  line_ = expression.line;
  const Level level{depth_, max_depth};
  budget_.spend(1);
  const std::vector<Expression>& operands = expression.operands;
  switch (expression.kind) {
    case Kind::constant:
      return expression.value;
    case Kind::variable:
      return look_up(expression);
    case Kind::captured:
      return captured_;
    case Kind::list:
    case Kind::tuple:
    case Kind::dict:
      return collect(expression);
    case Kind::attribute:
    case Kind::item:
    case Kind::slice:
      return access(expression);
    case Kind::binary: {
      const Value left = evaluate(operands[0]);
      return operate(expression, left, evaluate(operands[1]));
    }
    case Kind::comparison:
      return compare(expression);
    case Kind::logical_not:
      return Value::boolean(!evaluate(operands[0]).is_true());
    case Kind::logical_and:
    case Kind::logical_or: {
      Value left = evaluate(operands[0]);
      if (left.is_true() == (expression.kind == Kind::logical_or)) return left;
      return evaluate(operands[1]);
    }
    case Kind::conditional:
      return evaluate(operands[evaluate(operands[1]).is_true() ? 0 : 2]);
    case Kind::call:
      return call(expression);
    case Kind::filter:
      if (!expression.builtin) throw Fault{expression.name};
      return call_builtin(expression.builtin, evaluate(operands[0]), expression);
    case Kind::named_argument:
    case Kind::spread_list:
    case Kind::spread_dict:
      break;
  }
  return evaluate(operands[0]);
}

Value Interpreter::look_up(const Expression& variable) const {
  if (const Value* value = scopes_.find(variable.symbol)) return *value;
  return variable.builtin || variable.name == "namespace" ? Value::method() : Value::undefined(variable.name);
}

Value Interpreter::collect(const Expression& expression) {
  Items items;
  for (const Expression& operand : expression.operands) items.push_back(evaluate(operand));
  if (expression.kind != Kind::dict) {
    return Value::list(std::move(items), expression.kind == Kind::list ? Type::list : Type::tuple);
  }
  Entries entries;
  for (std::size_t i = 0; i < items.size(); i += 2) {
    budget_.spend_bytes(entries.size() * (sizeof(Value) + items[i].deep_size()));
    set_entry(entries, items[i], items[i + 1]);
  }
  return Value::dict(std::move(entries));
}

Value Interpreter::access(const Expression& expression) {
  const std::vector<Expression>& operands = expression.operands;
  const Value object = evaluate(operands[0]);
  if (!object.is_list() || expression.kind == Kind::slice) budget_.spend_bytes(object.own_size());
  if (expression.kind == Kind::attribute) return get_attribute(object, expression.name);
  const Value key = evaluate(operands[1]);
  if (expression.kind == Kind::item) {
    budget_.spend_bytes(key.deep_size());
    Value item = get_item(object, key);
    const Value& written_key = operands[1].value;
    if (!item.is_defined() && written_key.is_text()) return Value::undefined(written_key.text());
    return item;
  }
  const Value stop = evaluate(operands[2]);
  return get_slice(object, key, stop, evaluate(operands[3]));
}

Value Interpreter::compare(const Expression& expression) {
  Value left = evaluate(expression.operands[0]);
  for (const Expression& next : std::span{expression.operands}.subspan(1)) {
    Value right = evaluate(next.operands[0]);
    const bool searches = next.op == Operator::in || next.op == Operator::not_in;
    if (!searches || !right.is(Type::dict)) {
      budget_.spend_bytes(searches ? right.deep_size() : std::min(left.deep_size(), right.deep_size()));
    } else {
      budget_.spend_bytes(right.own_size() + left.deep_size());
    }
    if (!operate(next, left, right).is_true()) return Value::boolean(false);
    left = std::move(right);
  }
  return Value::boolean(true);
}

Value Interpreter::operate(const Expression& expression, const Value& left, const Value& right) {
  line_ = expression.line;
  Value result = apply(expression.op, left, right);
  budget_.spend_bytes(result.own_size());
  return result;
}

Value Interpreter::call(const Expression& expression) {
  const Expression& callee = expression.operands[0];
  Value function;
  if (callee.kind == Kind::attribute) {
    const Value object = evaluate(callee.operands[0]);
    if (const Builtin method = find_method(object, callee.name))
      return call_builtin(method, object, expression);
    function = get_attribute(object, callee.name);
    if (!function.is_defined()) {
      throw Fault{fmt::format("unknown method \"{}\" of {}", callee.name, object.type_name())};
    }
  } else {
    function = evaluate(callee);
  }
  if (function.is(Type::macro)) return call_macro(function, arguments_of(expression));
  if (function.is(Type::method) && callee.kind == Kind::variable) {
    if (callee.builtin) return call_builtin(callee.builtin, {}, expression);
    if (callee.name == "namespace") {
      budget_.spend(namespace_steps);
      return Value::name_space(namespaces_.emplace_front(entries_from(arguments_of(expression))));
    }
  }
  function.fail_expecting("a macro or function to call");
}

Value Interpreter::call_builtin(Builtin builtin, const Value& self, const Expression& expression) {
  const Arguments arguments = arguments_of(expression);
  Value result = builtin(self, arguments);
  budget_.spend_bytes(self.own_size() + result.own_size());
  return result;
}

Arguments Interpreter::arguments_of(const Expression& expression) {
  Arguments arguments{budget_};
  for (const Expression& operand : std::span{expression.operands}.subspan(1)) {
    Value value = evaluate(operand);
    if (operand.kind == Kind::named_argument) {
      arguments.named.emplace_back(operand.value, std::move(value));
    } else if (operand.kind == Kind::spread_dict) {
      budget_.spend_bytes(value.own_size());
      arguments.named.insert(arguments.named.end(), value.entries().begin(), value.entries().end());
    } else if (operand.kind == Kind::spread_list) {
      const Value list = to_list(value);
      budget_.spend_bytes(list.own_size());
      arguments.positional.insert(arguments.positional.end(), list.items().begin(), list.items().end());
    } else {
      arguments.positional.push_back(std::move(value));
    }
  }
  line_ = expression.line;
  return arguments;
}

}  // namespace inferometer::expr::jinja
