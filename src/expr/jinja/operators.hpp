#pragma once

#include <cstdint>
#include <string>

#include "base/names.hpp"
#include "expr/jinja/value.hpp"

namespace inferometer::expr::jinja {

enum class Operator : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  power,
  concatenate,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  in,
  not_in
};
constexpr auto names_of(Operator /*tag*/) {
  return name_list("+", "-", "*", "/", "//", "%", "**", "~", "==", "!=", "<", "<=", ">", ">=", "in",
                   "not in");
}

Value apply(Operator op, const Value& a, const Value& b);

// object.name, where `name` must outlive the result; object[key]; and object[start:stop:step].
Value get_attribute(const Value& object, const std::string& name);
Value get_item(const Value& object, const Value& key);
Value get_slice(const Value& object, const Value& start, const Value& stop, const Value& step);

}  // namespace inferometer::expr::jinja
