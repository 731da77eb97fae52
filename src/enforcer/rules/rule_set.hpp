#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "enforcer/byte_machine.hpp"
#include "enforcer/characters.hpp"
#include "enforcer/limits.hpp"

namespace inferometer::enforcer {

// A context-free grammar, in which each rule is a network of places. No place that cannot reach the end of
// its rule is ever entered, so there are no dead ends.
struct RuleSet {
  explicit RuleSet(std::string_view text);  // In any of the notations. Throws Error.

  struct Place {
    enum class Kind : std::uint8_t { end, fork, character, call };
    Kind kind = Kind::end;
    std::uint32_t rule = 0;  // That it is in.
    std::uint32_t next = none;
    std::uint32_t other = none;  // A fork's second place, a set of characters, or the rule that is called.
    std::uint32_t rest = none;   // The fewest bytes to the end of the rule.
  };

  struct Set {
    enum class Share : std::uint8_t { nothing, some, all };
    Share share_of(Range range) const;

    Characters characters;
    Bytes first_bytes;  // Of their UTF-8.
    Bytes alike;        // First bytes that it treats as it does the byte one less.
    Share plain = Share::nothing;
  };

  struct Rule {
    std::uint32_t start = none;
    std::uint32_t family = none, index_in_family = 0;
    std::vector<std::uint32_t> left_returns;  // The places after the calls with which its family begins.
  };

  bool can_be_empty(std::uint32_t rule) const { return places[rules[rule].start].rest == 0; }

  std::string source;
  std::vector<Place> places;
  std::vector<Set> sets;
  std::vector<Rule> rules;  // The first is the whole output, and is never called.
  // Rules that begin with each other; one rule alone, without left recursion. A family begins only with
  // itself and with earlier ones.
  std::vector<std::vector<std::uint32_t>> families;
};

}  // namespace inferometer::enforcer
