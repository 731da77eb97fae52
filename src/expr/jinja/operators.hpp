#pragma once

#include <cstdint>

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

}  // namespace inferometer::expr::jinja
