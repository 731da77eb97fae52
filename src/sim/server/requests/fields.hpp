#pragma once

#include <simdjson.h>

#include <cstdint>
#include <optional>
#include <string_view>

// Reads a request's JSON. All of it throws Refusal, naming the field.
namespace inferometer::sim {

using Json = simdjson::dom::element;
using Array = simdjson::dom::array;
using Object = simdjson::dom::object;

[[noreturn]] void refuse(std::string_view name, std::string_view problem);
[[noreturn]] void refuse_type(std::string_view name, std::string_view expected);

template <class T>
T as(Json value, std::string_view name, std::string_view expected) {
  T result{};
  if (value.get(result) != simdjson::SUCCESS) refuse_type(name, expected);
  return result;
}

// An object's fields. Null counts as absent and the last of a repeated name wins, as in Python.
class Fields {
 public:
  Fields(Json value, std::string_view name) : object_{as<Object>(value, name, "a JSON object")} {}

  Object all() const { return object_; }
  std::optional<Json> find(std::string_view name) const;
  Json require(std::string_view name) const;
  std::string_view text(std::string_view name) const;
  std::string_view text(std::string_view name, std::string_view fallback) const;
  bool flag(std::string_view name, bool fallback = false) const;
  std::optional<std::int64_t> count(std::string_view name, std::int64_t min) const;

 private:
  Object object_;
};

// They last until the parser is used again.
Fields parse_fields(simdjson::dom::parser& parser, std::string_view body);

// Refuses the fields that change a real server's reply in a way that the simulator does not imitate.
void refuse_unsupported(const Fields& fields);

}  // namespace inferometer::sim
