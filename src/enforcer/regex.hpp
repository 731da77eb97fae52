#pragma once

#include <cstdint>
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

// ECMA-262 and Python differ a little. Text that must not match has to stay clear of both.
enum class Dialects : std::uint8_t { both, either };

// Reads the syntax that they share. `alphabet` is what "." and negated classes draw on. Throws Error.
Expression parse_regex(std::string_view pattern, const Characters& alphabet, Budget& budget,
                       Dialects dialects = Dialects::both);

enum class Match : std::uint8_t { whole, anywhere };

Automaton compile_regex(std::string_view pattern, Match match, const Characters& alphabet, Budget& budget,
                        Dialects dialects = Dialects::both);

}  // namespace inferometer::enforcer
