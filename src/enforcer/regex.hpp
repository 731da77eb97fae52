#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "enforcer/automaton.hpp"

namespace inferometer::enforcer {

struct Expression {
  enum class Kind : std::uint8_t { sequence, either, repeat, character, start, end };
  Kind kind = Kind::sequence;
  std::vector<Expression> parts;
  Characters characters;
  std::uint32_t min = 0, max = 0;
};

// Reads what ECMA-262 and Python share. `alphabet` is what "." and negated classes draw on. Throws Error.
Expression parse_regex(std::string_view pattern, const Characters& alphabet, Budget& budget);

enum class Match : std::uint8_t { whole, anywhere };

Automaton compile_regex(std::string_view pattern, Match match, const Characters& alphabet, Budget& budget);

// A regex for whole strings of this `format`. It is empty for one that any string has, such as "password".
std::optional<std::string> format_regex(std::string_view name);

}  // namespace inferometer::enforcer
