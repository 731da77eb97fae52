#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "expr/jinja/builtins.hpp"
#include "expr/jinja/operators.hpp"
#include "expr/jinja/printing.hpp"
#include "expr/jinja/strings.hpp"
#include "expr/lambda/syntax.hpp"

namespace inferometer::expr::lambda {
namespace {

using Kind = Node::Kind;
using Type = Value::Type;

constexpr std::uint64_t max_steps = 20'000'000;

Value item_of(const Value& object, const Value& key) {
  if (object.is(Type::dict)) {
    if (const Value* entry = find_entry(object.entries(), key)) return *entry;
    throw Fault{fmt::format("there is no member \"{}\"; .get(NAME, DEFAULT) allows for that",
                            excerpt(to_text(key), 40))};
  }
  if (!object.is_list() && !object.is_text()) object.fail_expecting("something to index");
  Value item = get_item(object, Value::integer(key.as_integer()));
  if (!item.is_defined()) throw Fault{fmt::format("index {} is out of range", key.as_integer())};
  return item;
}

std::size_t length_of(const Value& value) {
  if (value.is_text()) return jinja::count_characters(value.text());
  return value.is(Type::dict) ? value.entries().size() : value.items().size();
}

class Evaluator {
 public:
  explicit Evaluator(Value record) : variables_{std::move(record)} {}

  Value run(const Node& node) {
    spend(0);
    const std::vector<Node>& operands = node.operands;
    switch (node.kind) {
      case Kind::variable:
        return variables_[node.slot];
      case Kind::list:
      case Kind::tuple:
        return Value::list(run_all(operands), node.kind == Kind::list ? Type::list : Type::tuple);
      case Kind::comprehension:
        return collect(node);
      case Kind::conditional:
        return run(operands[run(operands[1]).is_true() ? 0 : 2]);
      case Kind::logical_or:
      case Kind::logical_and:
        return first_that_is(node.kind == Kind::logical_or, operands);
      case Kind::logical_not:
        return Value::boolean(!run(operands[0]).is_true());
      case Kind::comparison:
        return Value::boolean(holds(operands));
      case Kind::negation:
        return combine(Operator::subtract, Value::integer(0), run(operands[0]));
      case Kind::arithmetic:
      case Kind::index:
        return binary(node);
      case Kind::method:
        return call_method(node);
      case Kind::function:
        return call_function(node.name, operands[0]);
      default:
        return node.value;
    }
  }

 private:
  void spend(std::size_t bytes) {
    steps_ += 1 + bytes / jinja::bytes_per_step;
    if (steps_ > max_steps) throw Fault{fmt::format("it takes over {} steps", with_commas(max_steps))};
  }

  jinja::Items run_all(std::span<const Node> nodes) {
    jinja::Items values;
    for (const Node& node : nodes) values.push_back(run(node));
    return values;
  }

  Value combine(Operator op, const Value& a, const Value& b) {
    const bool looks_up_key = op >= Operator::in && b.is(Type::dict);
    spend(a.deep_size() + (looks_up_key ? b.own_size() : b.deep_size()));
    Value result = apply(op, a, b);
    spend(result.own_size());
    return result;
  }

  Value binary(const Node& node) {
    const Value left = run(node.operands[0]);
    const Value right = run(node.operands[1]);
    if (node.kind == Kind::arithmetic) return combine(node.op, left, right);
    spend((left.is_list() ? 0 : left.own_size()) + right.deep_size());
    return item_of(left, right);
  }

  Value first_that_is(bool truth, const std::vector<Node>& operands) {
    Value value;
    for (const Node& operand : operands) {
      value = run(operand);
      if (value.is_true() == truth) break;
    }
    return value;
  }

  bool holds(std::span<const Node> chain) {
    Value left = run(chain.front());
    for (const Node& link : chain.subspan(1)) {
      Value right = run(link.operands[0]);
      const bool is_true = link.name == "is" ? left.is_same(right) == (link.op == Operator::equal)
                                             : combine(link.op, left, right).is_true();
      if (!is_true) return false;
      left = std::move(right);
    }
    return true;
  }

  // Stops when `visit` returns false, so that any() and all() compute no more than Python's do.
  void for_each(const Node& node, const auto& visit) {
    const bool loops = node.kind == Kind::comprehension;
    const Value source = to_list(run(loops ? node.operands[0] : node));
    spend(source.own_size());
    for (Value item : source.items()) {
      bool is_kept = true;
      if (loops) {
        variables_.push_back(item);
        is_kept = std::ranges::all_of(std::span{node.operands}.subspan(2),
                                      [&](const Node& condition) { return run(condition).is_true(); });
        if (is_kept) item = run(node.operands[1]);
        variables_.pop_back();
      }
      if (is_kept && !visit(item)) return;
    }
  }

  Value collect(const Node& node) {
    jinja::Items items;
    for_each(node, [&](const Value& item) {
      items.push_back(item);
      return true;
    });
    return Value::list(std::move(items));
  }

  Value call_method(const Node& node) {
    jinja::Items arguments = run_all(node.operands);
    const Value self = arguments.front();
    arguments.erase(arguments.begin());
    spend(self.own_size() + (arguments.empty() ? 0 : arguments.front().deep_size()));
    if (node.name == "get") {
      if (const Value* entry = find_entry(self.entries(), arguments[0])) return *entry;
      return arguments.size() == 2 ? arguments[1] : Value::none();
    }
    if (!self.is_text()) self.fail_expecting("a string");
    jinja::Budget budget{max_steps};
    return find_method(self, node.name)(self, {budget, std::move(arguments), {}});
  }

  Value call_function(std::string_view name, const Node& argument) {
    if (name == "len") {
      const Value value = run(argument);
      spend(value.is_text() ? value.own_size() : 0);
      return Value::integer(static_cast<std::int64_t>(length_of(value)));
    }
    Value result = name == "sum" ? Value::integer(0) : Value::boolean(name == "all");
    for_each(argument, [&](const Value& item) {
      result = name == "sum" ? combine(Operator::add, result, item) : Value::boolean(item.is_true());
      return name == "sum" || result.is_true() == (name == "all");
    });
    return result;
  }

  std::vector<Value> variables_;
  std::uint64_t steps_ = 0;
};

}  // namespace

Value evaluate(const Node& body, Value record) { return Evaluator{std::move(record)}.run(body); }

}  // namespace inferometer::expr::lambda
