#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "json/schema_draft.hpp"
#include "json/value.hpp"

namespace inferometer::enforcer {

// A value in a schema, with its place, for messages, and a number, for sets of schemas.
struct Json {
  const json::Value& data;  // Each scalar has a text, and an item's key is its index.
  std::uint32_t id = 0;
  const Json* parent = nullptr;
  long double number = 0;  // A double, unless it was written as a 64-bit integer.
  std::vector<const Json*> items;
  std::vector<const Json*> members;           // In the order of their keys.
  json::Draft draft = json::Draft::unstated;  // By the nearest `$schema`.

  std::string_view key() const { return data.key; }
  const Json* find(std::string_view name) const;
  bool is(bool truth) const { return data.kind == json::Value::Kind::boolean && data.is_true() == truth; }
  // Throws Error with this value's place, and its key as the subject of `problem`.
  [[noreturn]] void refuse(std::string_view problem) const;
};

json::Value parse_schema(std::string_view text);  // Throws Error.

// Each value at the index of its id, the root first. Throws Error.
std::deque<Json> index_of(json::Value& schema);

}  // namespace inferometer::enforcer
