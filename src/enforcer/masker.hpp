#pragma once

#include <optional>
#include <span>
#include <vector>

#include "enforcer/machine.hpp"
#include "enforcer/vocabulary.hpp"

namespace inferometer::enforcer {

// Runs a grammar on tokens. It remembers each step of the machine in a table, and each mask.
class Masker {
 public:
  using State = std::uint32_t;
  static constexpr State dead = 0;

  Masker(const Grammar& grammar, const Vocabulary& vocabulary);

  State start() { return state_of(machine_.start()); }
  State after(State state, std::string_view bytes);
  bool may_end(State state) const { return machine_.may_end(states_[state].level); }
  std::uint32_t bytes_to_finish(State state) { return machine_.bytes_to_finish(states_[state].level); }
  void fill_mask(State state, std::span<std::uint32_t> mask);
  std::optional<std::vector<TokenId>> shortest_finish(State state);
  std::size_t bytes_used() const;

 private:
  struct Allowed {
    std::size_t plain_length = 0;  // Names a ready mask, to which `more` adds.
    std::vector<TokenId> more;
    Mask whole;  // In place of those, where they would be slower.
  };
  struct Move {
    std::uint32_t distance;
    State to;
    TokenId token;
  };
  struct Moves {
    std::vector<Move> best;
    bool many = false;
  };
  struct Known {
    Machine::Level level = none;
    std::uint32_t allowed = none, moves = none;
  };

  State state_of(Machine::Level level);
  State learn(State state, std::uint8_t byte);
  State next(State state, std::uint8_t byte) {
    const State known = table_[std::size_t{state} * 256 + byte];
    return known != none ? known : learn(state, byte);
  }
  Allowed find_allowed(State state);
  const Moves& finishing_moves(State state);

  const Vocabulary& vocabulary_;
  Machine machine_;
  std::vector<State> table_;  // 256 entries a state; `none` until learnt.
  std::vector<Known> states_;
  std::vector<State> by_level_;
  std::vector<Allowed> allowed_;
  std::vector<Moves> moves_;
  std::size_t mask_bytes_ = 0;
  std::vector<State> path_;
};

}  // namespace inferometer::enforcer
