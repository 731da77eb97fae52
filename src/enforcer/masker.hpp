#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "enforcer/states.hpp"
#include "enforcer/vocabulary.hpp"

namespace inferometer::enforcer {

// The tokens that may follow a state. It never changes.
struct Allowed {
  void fill(std::span<std::uint32_t> mask) const;

  std::span<const std::uint32_t> base;  // A mask, to which `more` adds.
  std::span<const TokenId> more;
};

// Runs a grammar on tokens, and remembers each mask.
class Masker {
 public:
  Masker(const Grammar& grammar, const Vocabulary& vocabulary);

  State* start() { return states_.start(); }
  State* adopt(const Masker& other, const State* state) { return states_.adopt(other.states_, state); }
  // Null if the bytes are not allowed.
  State* after(State* state, std::string_view bytes);
  bool may_end(const State* state) const { return states_.machine().may_end(state->level); }
  std::uint32_t bytes_to_finish(const State* state) {
    return states_.machine().bytes_to_finish(state->level);
  }
  const Allowed& allowed(State* state);
  std::optional<std::vector<TokenId>> shortest_finish(State* state);
  bool may_finish(State* state, std::span<const TokenId> sorted_barred);

  std::string forced_bytes(State* state);
  // The places in `bytes`, which come next, at which an allowed token could start and run past their end.
  std::vector<std::size_t> overhangs(State* state, std::string_view bytes);

  std::size_t bytes_used() const { return states_.bytes_used() + moves_.size() * 192; }

 private:
  struct Move {
    std::uint32_t distance;
    State* to;
    TokenId token;
  };
  struct Moves {
    std::vector<Move> best;
    bool many = false;
  };

  // Calls `enter(node, state after it)` for each node that is allowed, and goes beneath it on true.
  void walk(std::span<const TrieNode> trie, State* state, auto&& enter);
  class Gathered;
  // Each of these may leave out the plain tokens of up to `ready` characters.
  void gather(std::span<const TrieNode> trie, State* state, std::size_t ready, Gathered& gathered);
  void gather_words(std::size_t kind, State* state, std::size_t ready, Gathered& gathered);
  const Allowed* narrowed(const Allowed& loose, ByteMachine::Level level);
  const Moves& finishing_moves(State* state);
  bool needs_escape(State* state);

  const Vocabulary& vocabulary_;
  const std::size_t beam_width_;
  States states_;
  std::vector<Moves> moves_;
  std::vector<State*> path_;
  std::vector<TokenId> listed_;  // These two are lent to `Gathered`.
  Mask whole_;
};

}  // namespace inferometer::enforcer
