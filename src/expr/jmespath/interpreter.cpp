#include "expr/jmespath/interpreter.hpp"

#include <algorithm>
#include <iterator>

#include "expr/slice.hpp"

namespace inferometer::expr::jmespath {
namespace {

using Kind = Node::Kind;

const Value null;
const Value& truth(bool holds) {
  static const Value yes = json::boolean(true);
  static const Value no = json::boolean(false);
  return holds ? yes : no;
}

bool is_ordered(const Value& value) { return value.is_number() || value.is_text(); }

}  // namespace

bool is_truthy(const Value& value) {
  if (value.kind == Value::Kind::boolean) return value.is_true();
  return !value.text.empty() || !value.children.empty();
}

std::partial_ordering compare(const Value& a, const Value& b) {
  if (a.is_text()) return a.text <=> b.text;  // UTF-8 sorts as its code points do.
  if (a.integer() && b.integer()) return a.integer() <=> b.integer();
  return a.number().value_or(0) <=> b.number().value_or(0);
}

bool are_equal(const Value& a, const Value& b) {
  if (a.kind != b.kind || a.children.size() != b.children.size()) return false;
  if (a.is_number()) return std::is_eq(compare(a, b));
  if (!a.is_object()) return a.text == b.text && std::ranges::equal(a.children, b.children, are_equal);
  return std::ranges::all_of(a.children, [&](const Value& member) {
    const Value* other = b.find(member.key);
    return other != nullptr && are_equal(member, *other);
  });
}

void Interpreter::spend(const Node& node, std::uint64_t steps) {
  if (steps > steps_left_) throw Fault{node.offset, "the expression takes too many steps"};
  steps_left_ -= steps;
}

const Value& Interpreter::weighed(const Node& node, const Value& value) {
  // Comparing or merging objects looks each key up among all the others.
  const std::size_t members = value.is_object() ? value.children.size() : 0;
  const std::size_t bytes = value.key.size() + (value.is_text() ? value.text.size() : 0);
  spend(node, 1 + bytes / text_bytes_per_step + members * members / 16);
  for (const Value& child : value.children) weighed(node, child);
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): never a temporary
}

const Value& Interpreter::evaluate(const Node& node, const Value& current) {
  spend(node, 1);
  const auto child = [&](std::size_t index) -> const Value& {
    return evaluate(node.children[index], current);
  };
  switch (node.kind) {
    case Kind::current:
      return current;  // NOLINT(bugprone-return-const-ref-from-parameter): never a temporary
    case Kind::literal:
      return node.literal;
    case Kind::field:
      if (!current.is_object()) return null;
      spend(node, current.children.size() / 16);
      return current[node.names.front()];
    case Kind::index:
    case Kind::slice:
    case Kind::flatten:
    case Kind::filter:
      return current.is_list() ? select(node, current.children) : null;
    case Kind::values:
      return current.is_object() ? keep(json::list(weighed(node, current).children)) : null;
    case Kind::chain:
      return evaluate(node.children[1], child(0));
    case Kind::projection: {
      const Value& items = child(0);
      return items.is_list() ? project(node, items.children) : null;
    }
    case Kind::list:
    case Kind::hash:
      return current.is_set() ? gather(node, current) : null;
    case Kind::call:
      return keep(call_function(*this, node, current));
    case Kind::reference:
      return child(0);
    case Kind::negation:
      return truth(!is_truthy(child(0)));
    case Kind::either:
    case Kind::both: {
      const Value& left = child(0);
      return is_truthy(left) == (node.kind == Kind::either) ? left : child(1);
    }
    default:
      return test(node, current);
  }
}

const Value& Interpreter::select(const Node& node, const Array& items) {
  if (node.kind == Kind::index) {
    const auto at = position(node.numbers[0].value_or(0), items.size());
    return at ? items[*at] : null;
  }
  Array taken;
  if (node.kind == Kind::slice) {
    visit_slice(std::ssize(items), node.numbers[0], node.numbers[1], node.numbers[2].value_or(1),
                [&](std::size_t at) { taken.push_back(weighed(node, items[at])); });
    return keep(json::list(std::move(taken)));
  }
  for (const Value& item : items) {
    if (node.kind == Kind::flatten && item.is_list()) {
      std::ranges::copy(weighed(node, item).children, std::back_inserter(taken));
    } else if (node.kind == Kind::flatten || is_truthy(evaluate(node.children[0], item))) {
      taken.push_back(weighed(node, item));
    }
  }
  return keep(json::list(std::move(taken)));
}

const Value& Interpreter::project(const Node& node, const Array& items) {
  Array results;
  for (const Value& item : items) {
    if (const Value& result = evaluate(node.children[1], item); result.is_set())
      results.push_back(weighed(node, result));
  }
  return keep(json::list(std::move(results)));
}

const Value& Interpreter::gather(const Node& node, const Value& current) {
  Value gathered;
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    const Value& item = weighed(node, evaluate(node.children[i], current));
    if (node.kind == Kind::hash) spend(node, (i + node.names[i].size()) / text_bytes_per_step);
    node.kind == Kind::hash ? gathered.put(node.names[i], item) : gathered.add(item);
  }
  return keep(std::move(gathered));
}

const Value& Interpreter::test(const Node& node, const Value& current) {
  const Value& left = evaluate(node.children[0], current);
  const Value& right = evaluate(node.children[1], current);
  // Most that differ are told apart without a walk.
  const bool is_alike = left.kind == right.kind && left.children.size() == right.children.size();
  if (is_alike) weighed(node, left.text.size() < right.text.size() ? left : right);
  const std::string& symbol = node.names.front();
  if (symbol == "==" || symbol == "!=") return truth(are_equal(left, right) == (symbol == "=="));
  // The specification orders only numbers. Python also orders strings, and refuses one of each.
  if (!is_ordered(left) || !is_ordered(right)) return null;
  if (left.kind != right.kind) throw Fault{node.offset, "a string and a number have no order"};
  const std::partial_ordering order = compare(left, right);
  return truth(std::is_eq(order) ? symbol.ends_with('=') : std::is_lt(order) == symbol.starts_with('<'));
}

}  // namespace inferometer::expr::jmespath
