#include "expr/jmespath/interpreter.hpp"

#include <algorithm>

#include "expr/jmespath/functions.hpp"

namespace inferometer::expr::jmespath {
namespace {

using Kind = Node::Kind;

Value item_at(const Array& items, std::int64_t index) {
  if (index < 0) index += std::ssize(items);
  return index >= 0 && index < std::ssize(items) ? items[static_cast<std::size_t>(index)] : Value{};
}

Array slice(const Node& node, const Array& items) {
  const std::int64_t size = std::ssize(items);
  const std::int64_t step = node.numbers[2].value_or(1);
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = lowest + size;
  const auto bound = [&](const std::optional<std::int64_t>& written, std::int64_t fallback) {
    return written ? std::clamp(*written < 0 ? *written + size : *written, lowest, highest) : fallback;
  };
  const std::int64_t stop = bound(node.numbers[1], step > 0 ? highest : lowest);
  Array taken;
  for (std::int64_t i = bound(node.numbers[0], step > 0 ? lowest : highest); step > 0 ? i < stop : i > stop;
       i += step) {
    taken.push_back(items[static_cast<std::size_t>(i)]);
  }
  return taken;
}

bool is_ordered(const Value& value) { return value.is(Type::number) || value.is(Type::string); }

}  // namespace

void Interpreter::spend(const Node& node, std::uint64_t steps) {
  if (steps > steps_left_) throw Fault{node.offset, "the expression takes too many steps"};
  steps_left_ -= steps;
}

Value Interpreter::evaluate(const Node& node, const Value& current) {
  spend(node, 1);
  const auto child = [&](std::size_t index) { return evaluate(node.children[index], current); };
  switch (node.kind) {
    case Kind::current:
      return current;
    case Kind::literal:
      return node.literal;
    case Kind::field:
      if (current.is(Type::object)) spend(node, current.object().size() / 16);
      return current.member(node.names.front());
    case Kind::index:
    case Kind::slice:
    case Kind::flatten:
    case Kind::filter:
      return current.is(Type::array) ? select(node, current.array()) : Value{};
    case Kind::values:
      return current.is(Type::object) ? values_of(current.object()) : Value{};
    case Kind::chain:
      return evaluate(node.children[1], child(0));
    case Kind::projection:
      return project(node.children[1], child(0));
    case Kind::list:
    case Kind::hash:
      return current.is(Type::null) ? Value{} : gather(node, current);
    case Kind::call:
      return call_function(*this, node, current);
    case Kind::reference:
      return child(0);
    case Kind::negation:
      return Value{!child(0).is_truthy()};
    case Kind::either:
    case Kind::both: {
      const Value left = child(0);
      return left.is_truthy() == (node.kind == Kind::either) ? left : child(1);
    }
    default:
      return test(node, current);
  }
}

Value Interpreter::select(const Node& node, const Array& items) {
  if (node.kind == Kind::index) return item_at(items, node.numbers[0].value_or(0));
  if (node.kind == Kind::slice) return Value{slice(node, items)};
  Array taken;
  for (const Value& item : items) {
    if (node.kind == Kind::flatten && item.is(Type::array)) {
      spend(node, 1 + item.array().size());
      taken.insert(taken.end(), item.array().begin(), item.array().end());
    } else if (node.kind == Kind::flatten || evaluate(node.children[0], item).is_truthy()) {
      taken.push_back(item);
    }
  }
  return Value{std::move(taken)};
}

Value Interpreter::project(const Node& each, const Value& items) {
  if (!items.is(Type::array)) return {};
  Array results;
  for (const Value& item : items.array()) {
    if (Value result = evaluate(each, item); !result.is(Type::null)) results.push_back(std::move(result));
  }
  return Value{std::move(results)};
}

Value Interpreter::gather(const Node& node, const Value& current) {
  Array items;
  for (const Node& child : node.children) items.push_back(evaluate(child, current));
  if (node.kind == Kind::list) return Value{std::move(items)};
  Object members;
  for (std::size_t i = 0; i < items.size(); ++i) {
    spend(node, (i + node.names[i].size()) / text_bytes_per_step);
    put(members, node.names[i], std::move(items[i]));
  }
  return Value{std::move(members)};
}

Value Interpreter::test(const Node& node, const Value& current) {
  const Value left = evaluate(node.children[0], current);
  const Value right = evaluate(node.children[1], current);
  spend(node, std::min(left.weight(), right.weight()));
  if (node.kind == Kind::equal || node.kind == Kind::unequal) {
    return Value{(left == right) == (node.kind == Kind::equal)};
  }
  // The specification orders only numbers. Python also orders strings, and refuses one of each.
  if (!is_ordered(left) || !is_ordered(right)) return {};
  if (left.type() != right.type()) throw Fault{node.offset, "a string and a number have no order"};
  const std::partial_ordering order = compare(left, right);
  switch (node.kind) {
    case Kind::less:
      return Value{std::is_lt(order)};
    case Kind::less_or_equal:
      return Value{std::is_lteq(order)};
    case Kind::greater:
      return Value{std::is_gt(order)};
    default:
      return Value{std::is_gteq(order)};
  }
}

}  // namespace inferometer::expr::jmespath
