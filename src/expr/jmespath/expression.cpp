#include "expr/jmespath/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "expr/jmespath/interpreter.hpp"

namespace inferometer::expr::jmespath {
namespace {

using Kind = Node::Kind;

Error located(const Fault& fault, std::string_view source) {
  const std::string_view before = source.substr(0, fault.offset);
  const auto column = 1 + std::ssize(before) - std::ranges::count_if(before, is_utf8_continuation);
  return Error{fmt::format("column {}: {}", column, fault.what())};
}

// The path of the node's result, if that is plainly a part of the document. Any part that the node uses in
// another way goes into `reached`, so a result without a path needs no further watching.
std::optional<Path> follow(const Node& node, std::optional<Path> current, std::vector<Reach>& reached) {
  if (!current) return std::nullopt;
  const auto use = [&](const std::optional<Path>& path) {
    if (path) reached.push_back({*path, true});
  };
  switch (node.kind) {
    case Kind::current:
      return current;
    case Kind::field:
      current->push_back(node.names.front());
      return current;
    case Kind::chain:
      return follow(node.children[1], follow(node.children[0], current, reached), reached);
    case Kind::reference:
      break;  // It sees only the items of another argument.
    case Kind::projection:
      use(follow(node.children[0], current, reached));
      break;
    case Kind::index:
    case Kind::slice:
    case Kind::flatten:
    case Kind::values:
    case Kind::filter:
      use(current);
      break;
    case Kind::list:
    case Kind::hash:
      reached.push_back({*current, false});
      [[fallthrough]];
    default:
      for (const Node& child : node.children) use(follow(child, current, reached));
  }
  return std::nullopt;
}

void drop_repeated_keys(Value& value) {
  for (Value& child : value.children) drop_repeated_keys(child);
  if (!value.is_object()) return;
  for (const Value& member : std::exchange(value.children, {})) value.put(member.key, member);
}

}  // namespace

std::optional<Value> from_json(std::string_view text) {
  constexpr std::size_t max_json_depth = 100;
  try {
    Value value = json::parse(text, {.max_depth = max_json_depth, .as_written = true});
    drop_repeated_keys(value);
    return value;
  } catch (const json::TooDeep&) {
    throw Error{fmt::format("JSON nests more than {} deep", max_json_depth)};
  } catch (const json::Malformed&) {
    return std::nullopt;
  }
}

Expression::Expression(std::string_view source) : source_{source} {
  try {
    if (source.size() > max_bytes) {
      throw Fault{max_bytes, fmt::format("the expression is longer than {} bytes", with_commas(max_bytes))};
    }
    root_ = std::make_shared<const Node>(parse(source));
  } catch (const Fault& fault) {
    throw located(fault, source);
  }
}

Value Expression::search(const Value& document, std::uint64_t max_steps) const {
  try {
    return Interpreter{max_steps}.evaluate(*root_, document);
  } catch (const Fault& fault) {
    throw located(fault, source_);
  }
}

std::vector<Reach> Expression::reach() const {
  std::vector<Reach> reached;
  const auto result = follow(*root_, Path{}, reached);
  if (result && !result->empty()) reached.push_back({*result, true});
  return reached;
}

}  // namespace inferometer::expr::jmespath
