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

// A (?=...) or (?!...) just after the "^" that starts a regex, where it is a second regex for the same text.
struct LookAhead {
  Expression expression;
  bool negated = false;
};

// Reads the syntax that they share. `alphabet` is what "." and negated classes draw on. Look-aheads are
// refused unless there is a list for them. Throws Error.
Expression parse_regex(std::string_view pattern, const Characters& alphabet, Budget& budget,
                       Dialects dialects = Dialects::both, std::vector<LookAhead>* look_aheads = nullptr);

enum class Match : std::uint8_t { whole, anywhere };

Automaton compile_regex(std::string_view pattern, Match match, const Characters& alphabet, Budget& budget,
                        Dialects dialects = Dialects::both);

}  // namespace inferometer::enforcer
