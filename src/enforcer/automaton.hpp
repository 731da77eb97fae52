#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "enforcer/characters.hpp"
#include "enforcer/limits.hpp"

namespace inferometer::enforcer {

struct Edge {
  char32_t first, last;
  std::uint32_t to;
};

// Deterministic, over code points, starting in state 0. How they are spelled in bytes is left to run time.
class Automaton {
 public:
  // States are added in order, each followed by its edges in order.
  void add_state(bool accepts);
  void add_edge(Edge edge);

  std::uint32_t size() const { return static_cast<std::uint32_t>(accepts_.size()); }
  std::size_t edge_count() const { return edges_.size(); }
  bool accepts(std::uint32_t state) const { return accepts_[state] != 0; }
  std::span<const Edge> edges(std::uint32_t state) const {
    return std::span{edges_}.subspan(starts_[state], starts_[state + 1] - starts_[state]);
  }
  // Without those that end before `code`.
  std::span<const Edge> edges_from(std::uint32_t state, char32_t code) const;
  bool matches(std::u32string_view text) const;
  bool matches_nothing() const;

 private:
  std::vector<std::uint8_t> accepts_;
  std::vector<std::uint32_t> starts_{0};
  std::vector<Edge> edges_;
};

Automaton one_of(std::vector<std::u32string> texts, Budget& budget);
Automaton at_least(std::uint32_t length, const Characters& alphabet, Budget& budget);
Automaton at_most(std::uint32_t length, Budget& budget);
Automaton both(const Automaton& a, const Automaton& b, Budget& budget);
Automaton all_but(const Automaton& automaton, const Characters& alphabet, Budget& budget);
Automaton either(const Automaton& a, const Automaton& b, Budget& budget);
Automaton without(const Automaton& automaton, std::vector<std::u32string> texts, Budget& budget);

}  // namespace inferometer::enforcer
