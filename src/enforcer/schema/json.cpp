#include "enforcer/schema/json.hpp"

#include <fmt/core.h>

#include <algorithm>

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

const Json& add_to_index(json::Value& value, const Json* parent, std::deque<Json>& index) {
  if (!value.is_set()) value.text = "null";
  if (value.integer() == 0) value.text = "0";  // Not "-0".
  Json& entry =
      index.emplace_back(Json{value, static_cast<std::uint32_t>(index.size()), parent, number_of(value)});
  if (parent) entry.draft = parent->draft;
  for (const json::Value& child : value.children) {
    if (child.is_text() && child.key == "$schema") entry.draft = json::draft_named(child.text, entry.draft);
  }
  std::vector<const Json*>& parts = value.is_list() ? entry.items : entry.members;
  parts.reserve(value.children.size());
  for (json::Value& child : value.children) {
    if (value.is_list()) child.key = std::to_string(parts.size());
    parts.push_back(&add_to_index(child, &entry, index));
  }
  std::ranges::sort(entry.members, {}, &Json::key);
  const auto twice = std::ranges::adjacent_find(entry.members, {}, &Json::key);
  if (twice != entry.members.end()) (*twice)->refuse("is given twice");
  return entry;
}

}  // namespace

const Json* Json::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(members, name, {}, &Json::key);
  return found == members.end() || (*found)->key() != name ? nullptr : *found;
}

void Json::refuse(std::string_view problem) const {
  if (!parent) throw Error{fmt::format("the schema {}", problem)};
  std::string path;
  for (const Json* at = parent; at->parent; at = at->parent) path.insert(0, "/" + excerpt(at->data.key, 60));
  throw Error{printable(fmt::format("\"{}\" at #{} {}", excerpt(data.key, 60), path, problem))};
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
