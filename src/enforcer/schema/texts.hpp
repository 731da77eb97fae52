#pragma once

#include <map>
#include <span>
#include <tuple>

#include "enforcer/schema/schema.hpp"

namespace inferometer::enforcer {

// The automata of patterns and formats. Where validators differ about a text, it fits neither the rule nor
// its negation.
class Texts {
 public:
  Texts(Characters alphabet, Budget& budget) : alphabet_{std::move(alphabet)}, budget_{budget} {}

  const Characters& alphabet() const { return alphabet_; }
  const Automaton& fitting(const TextRule& rule);
  bool fits(const TextRule& rule, std::string_view text);
  // Those that fit all the rules, have at least this length, and are not excluded.
  Automaton fitting(std::span<const TextRule> rules, std::uint32_t min_length,
                    std::span<const Scalar> excluded);

 private:
  Automaton compile(const TextRule& rule);

  Characters alphabet_;
  Budget& budget_;
  std::map<std::tuple<std::string_view, bool, bool>, Automaton> known_;
};

inline std::u32string codes_in_schema(std::string_view text) { return code_points(text, "the schema"); }

}  // namespace inferometer::enforcer
