#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace inferometer::enforcer {

// A value in a schema. It knows its place, for messages, and has a number, for sets of schemas.
struct Json {
  enum class Kind : std::uint8_t { null, boolean, number, string, array, object };
  Kind kind = Kind::null;
  std::uint32_t id = 0;
  const Json* parent = nullptr;
  std::string key;         // Or its index.
  std::string text;        // Of a string; or any other scalar, as written.
  long double number = 0;  // A double, unless it was written as a 64-bit integer.
  std::vector<const Json*> items;
  std::map<std::string_view, const Json*> members;

  const Json* find(std::string_view name) const;
  bool is(bool value) const { return kind == Kind::boolean && (text == "true") == value; }
  // Throws Error with this value's place, and its key as the subject of `problem`.
  [[noreturn]] void refuse(std::string_view problem) const;
};

// Orders by value, as JSON Schema compares: 1 and 1.0 are the same.
int compare(const Json& a, const Json& b);

// Each value at the index of its id, the root first. Throws Error.
std::deque<Json> parse_json(std::string_view text);

}  // namespace inferometer::enforcer
