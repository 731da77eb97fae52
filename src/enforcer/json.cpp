#include "enforcer/json.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "enforcer/limits.hpp"

namespace inferometer::enforcer {
namespace {

long double number_of(const json::Value& value) {
  if (const auto whole = value.integer()) return *whole;
  if (const auto large = parse_number<std::uint64_t>(value.text); large && value.is_number()) return *large;
  return value.number().value_or(0);
}

void add_to_index(json::Value& value, Json* parent, std::deque<Json>& index) {
  if (!value.is_set()) value.text = "null";
  if (value.integer() == 0) value.text = "0";  // Not "-0".
  Json& entry =
      index.emplace_back(Json{value, static_cast<std::uint32_t>(index.size()), parent, number_of(value)});
  if (parent && parent->data.is_list()) {
    value.key = std::to_string(parent->items.size());
    parent->items.push_back(&entry);
  } else if (parent != nullptr && !parent->members.emplace(value.key, &entry).second) {
    entry.refuse("is given twice");
  }
  for (json::Value& child : value.children) add_to_index(child, &entry, index);
}

template <class T>
int order(const T& a, const T& b) {
  return a < b ? -1 : int{b < a};
}

}  // namespace

const Json* Json::find(std::string_view name) const {
  const auto found = members.find(name);
  return found == members.end() ? nullptr : found->second;
}

void Json::refuse(std::string_view problem) const {
  if (!parent) throw Error{fmt::format("the schema {}", problem)};
  std::string path;
  for (const Json* at = parent; at->parent; at = at->parent) path.insert(0, "/" + excerpt(at->data.key, 60));
  throw Error{printable(fmt::format("\"{}\" at #{} {}", excerpt(data.key, 60), path, problem))};
}

int compare(const Json& a, const Json& b) {
  if (a.data.kind != b.data.kind) return order(a.data.kind, b.data.kind);
  if (a.data.is_number()) return order(a.number, b.number);
  int result = order(a.items.size() + a.members.size(), b.items.size() + b.members.size());
  for (std::size_t i = 0; result == 0 && i < a.items.size(); ++i) result = compare(*a.items[i], *b.items[i]);
  for (auto x = a.members.begin(), y = b.members.begin(); result == 0 && x != a.members.end(); ++x, ++y) {
    result = x->first == y->first ? compare(*x->second, *y->second) : order(x->first, y->first);
  }
  return result != 0 ? result : a.data.text.compare(b.data.text);
}

json::Value parse_schema(std::string_view text) {
  if (text.size() > max_source_bytes) refuse_over_limit("the schema", max_source_bytes, "bytes");
  try {
    return json::parse(text, {.max_depth = max_nesting, .max_values = max_values, .as_written = true});
  } catch (const json::TooDeep&) {
    refuse_over_limit("the schema", max_nesting, "levels of nesting");
  } catch (const json::TooManyValues&) {
    refuse_over_limit("the schema", max_values, "JSON values");
  } catch (const json::Malformed& fault) {
    throw Error{printable("the schema" + std::string{fault.what()}.substr(2))};  // In the place of "it".
  }
}

std::deque<Json> index_of(json::Value& schema) {
  std::deque<Json> index;
  add_to_index(schema, nullptr, index);
  return index;
}

}  // namespace inferometer::enforcer
