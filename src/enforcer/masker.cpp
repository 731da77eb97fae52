#include "enforcer/masker.hpp"

#include <algorithm>
#include <array>
#include <queue>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "enforcer/grammar.hpp"

namespace inferometer::enforcer {
namespace {

// How many ways to split the rest into tokens are followed at once.
constexpr std::size_t beam_width = 8;
// Further from the end than this many bytes, only one is: a token more or less matters little there.
constexpr std::size_t beam_reach = 1000;
// The search for any finish gives up past either, which takes some milliseconds.
constexpr std::size_t most_tried_nodes = 1'000'000;
constexpr std::size_t most_tried_bytes = std::size_t{2} << 20U;

}  // namespace

void Allowed::fill(std::span<std::uint32_t> mask) const {
  // GCC 12's std::ranges::copy would go a word at a time.
  std::fill_n(std::copy_n(base.data(), base.size(), mask.data()), mask.size() - base.size(), 0U);
  for (const TokenId id : more) set_bit(mask, id);
}

Masker::Masker(const Grammar& grammar, const Vocabulary& vocabulary)
    : vocabulary_{vocabulary},
      // Where items must differ, the ways never meet again, and no work on one serves another.
      beam_width_{std::ranges::any_of(grammar.nodes, &Node::distinct) ? 1 : beam_width},
      states_{grammar},
      path_(vocabulary.longest + 1) {}

State* Masker::after(State* state, std::string_view bytes) {
  state = states_.after(state, bytes);
  return state == states_.dead() ? nullptr : state;
}

void Masker::walk(std::span<const TrieNode> trie, State* state, auto&& enter) {
  if (trie.empty()) return;
  const State* const dead = states_.dead();
  State** const path = path_.data();
  path[trie.front().depth] = state;
  for (const TrieNode *node = trie.data(), *end = node + trie.size(); node < end;) {
    State* const to = states_.after(path[node->depth], node->byte);
    path[node->depth + 1] = to;
    if (to != dead && enter(*node, to))
      ++node;
    else
      node += node->size;
  }
}

// A list of tokens to add to a ready mask, until a mask of their own is quicker to copy.
class Masker::Gathered {
 public:
  Gathered(Masker& masker, const Mask& base) : listed_{masker.listed_}, whole_{masker.whole_}, base_{base} {
    listed_.clear();
    whole_.clear();
  }

  void add(std::span<const TokenId> ids) {
    if (whole_.empty() && (listed_.size() + ids.size()) * 4 > base_.size()) {
      whole_.resize(base_.size());
      Allowed{base_, listed_}.fill(whole_);
    }
    if (whole_.empty()) {
      listed_.insert(listed_.end(), ids.begin(), ids.end());
    } else {
      for (const TokenId id : ids) set_bit(whole_, id);
    }
  }

  const Allowed* keep(States& states) const {
    return std::construct_at(states.allocate<Allowed>(1).data(), whole_.empty()
                                                                     ? Allowed{base_, states.keep(listed_)}
                                                                     : Allowed{states.keep(whole_)});
  }

 private:
  std::vector<TokenId>& listed_;
  Mask& whole_;
  std::span<const std::uint32_t> base_;
};

void Masker::gather(std::span<const TrieNode> trie, State* state, std::size_t ready, Gathered& gathered) {
  // Without a branch on whether a node has a token, which no processor could predict.
  std::array<TokenId, 256> found;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::size_t count = 0;
  walk(trie, state, [&](const TrieNode& node, State*) {
    if (node.plain <= ready) return false;
    found[count] = node.token;
    count += node.token != none ? 1 : 0;
    if (count == found.size()) gathered.add({found.data(), std::exchange(count, 0)});
    return true;
  });
  gathered.add({found.data(), count});
}

void Masker::gather_words(std::size_t kind, State* state, std::size_t ready, Gathered& gathered) {
  const Words& words = vocabulary_.words[kind];
  for (std::span trie{words.trie}; !trie.empty(); trie = trie.subspan(trie.front().size)) {
    const TrieNode& first = trie.front();
    State* const to = states_.after(state, first.byte);
    if (to == states_.dead()) continue;
    std::uint32_t& run = to->letter_runs[kind];
    if (run == none) run = states_.run_of(to, words.letters, static_cast<std::uint32_t>(words.longest));
    const Words::Group& group = words.groups[first.byte];
    if (run >= ready) gathered.add(std::span{group.tokens}.first(group.up_to[run]));
    gather(trie.first(first.size), state, std::max<std::size_t>(ready, run + 1), gathered);
  }
}

// It asks the machine directly, as these states would never come again.
const Allowed* Masker::narrowed(const Allowed& loose, ByteMachine::Level level) {
  whole_.resize(vocabulary_.mask_words());
  loose.fill(whole_);
  for (const TokenId id : vocabulary_.with_quote) {
    const std::uint32_t bit = whole_[id / 32] & 1U << id % 32;
    ByteMachine::Level to = bit != 0 ? level : none;
    for (const char byte : vocabulary_.tokens[id]) {
      if (to != none) to = states_.machine().after(to, static_cast<std::uint8_t>(byte));
    }
    if (to == none) whole_[id / 32] &= ~bit;
  }
  return std::construct_at(states_.allocate<Allowed>(1).data(), Allowed{states_.keep(whole_)});
}

const Allowed& Masker::allowed(State* state) {
  if (const Allowed* known = state->allowed) return *known;
  if (State* const loose = states_.looser(state); loose != state)
    return *(state->allowed = narrowed(allowed(loose), state->level));
  const PlainRun run = states_.machine().plain_run(state->level);
  const std::size_t longest = vocabulary_.plain_up_to.size() - 1;
  const std::size_t ready = std::min<std::size_t>(run.length, longest);
  Gathered gathered{*this, vocabulary_.plain_up_to[ready]};
  if (may_end(state)) gathered.add(vocabulary_.end_tokens);
  if (run.exact || ready == longest) {
    gather(run.in_string ? vocabulary_.not_plain_in_json : vocabulary_.not_plain, state, ready, gathered);
  } else {
    for (std::size_t kind = 0; kind < vocabulary_.words.size(); ++kind)
      gather_words(kind, state, ready, gathered);
    gather(vocabulary_.not_words, state, ready, gathered);
  }
  const Allowed* const made = gathered.keep(states_);
  state->allowed.store(made, std::memory_order_release);
  return *made;
}

// Whether a character may come next that a JSON string can hold only as an escape.
bool Masker::needs_escape(State* state) {
  return std::ranges::any_of(std::array{R"(\")", R"(\\)", R"(\u000)", R"(\u001)"},
                             [&](const char* escape) { return after(state, escape) != nullptr; });
}

std::string Masker::forced_bytes(State* state) {
  std::string forced;
  while (!may_end(state)) {
    Bytes bytes = states_.machine().next_bytes(state->level);
    // Otherwise nothing in a string would be forced, since "a" can also be written "\u0061".
    if (states_.machine().plain_run(state->level).in_string && !needs_escape(state)) bytes.reset('\\');
    std::optional<std::uint8_t> only;
    for (std::size_t byte = 0; byte < bytes.size(); ++byte) {
      if (!bytes[byte] || states_.after(state, static_cast<std::uint8_t>(byte)) == states_.dead()) continue;
      if (only) return forced;
      only = static_cast<std::uint8_t>(byte);
    }
    if (!only) break;
    forced += static_cast<char>(*only);
    state = states_.after(state, *only);
  }
  return forced;
}

std::vector<std::size_t> Masker::overhangs(State* state, std::string_view bytes) {
  State* const end = states_.after(state, bytes);
  std::vector<std::size_t> places;
  for (std::size_t at = bytes.size() - std::min(bytes.size(), vocabulary_.longest); at < bytes.size(); ++at) {
    bool found = false;
    for (const std::span<const TrieNode> trie : vocabulary_.tries()) {
      walk(beneath(trie, bytes.substr(at)), end, [&](const TrieNode& node, State*) {
        found = found || node.token != none;
        return !found;
      });
    }
    if (found) places.push_back(at);
  }
  return places;
}

// The tokens whose every byte brings the end nearer.
const Masker::Moves& Masker::finishing_moves(State* state) {
  if (state->moves != none) return moves_[state->moves];
  std::vector<Move> found;
  for (const std::span<const TrieNode> trie : vocabulary_.tries()) {
    walk(trie, state, [&](const TrieNode& node, State* to) {
      const std::uint32_t distance = bytes_to_finish(to);
      if (distance >= bytes_to_finish(path_[node.depth])) return false;
      if (node.token != none) found.push_back({distance, to, node.token});
      return true;
    });
  }
  // Ties go by token, not by state, whose addresses depend on what the cache has seen.
  Moves moves{{}, found.size() > 1000};
  while (moves.best.size() < beam_width_ && !found.empty()) {
    const Move move =
        std::ranges::min(found, {}, [](const Move& m) { return std::pair{m.distance, m.token}; });
    moves.best.push_back(move);
    std::erase_if(found, [&](const Move& other) { return other.to == move.to; });
  }
  state->moves = static_cast<std::uint32_t>(moves_.size());
  return moves_.emplace_back(std::move(moves));
}

std::optional<std::vector<TokenId>> Masker::shortest_finish(State* state) {
  struct Reached {
    Move move;
    std::size_t from;
  };
  std::vector<Reached> reached{{{bytes_to_finish(state), state, none}, 0}};
  const std::size_t used_before = bytes_used();
  const std::size_t steps_before = states_.machine().steps_taken();
  std::size_t first = 0;  // Of those reached with the most tokens, which are sorted by distance.
  while (first < reached.size() && reached[first].move.distance > 0) {
    if (bytes_used() > used_before + max_search_bytes)
      refuse_over_limit("the search for a finish", max_search_bytes, "bytes of memory");
    if (states_.machine().steps_taken() > steps_before + max_steps)
      refuse_over_limit("the search for a finish", max_steps, "steps");
    const std::size_t end = reached.size();
    const std::size_t width = reached[first].move.distance > beam_reach ? 1 : beam_width_;
    for (std::size_t from = first; from < end; ++from) {
      const Moves& moves = finishing_moves(reached[from].move.to);
      for (const Move& move : moves.best) {
        const auto same = [&](const Reached& other) { return other.move.to == move.to; };
        if (std::ranges::none_of(std::span{reached}.subspan(end), same)) reached.push_back({move, from});
      }
      if (moves.many) break;  // Amid free text, the others would cost a long walk each and gain nothing.
    }
    std::ranges::sort(std::span{reached}.subspan(end), {},
                      [](const Reached& r) { return std::tuple{r.move.distance, r.from, r.move.token}; });
    reached.resize(std::min(reached.size(), end + width));
    first = end;
  }
  if (first == reached.size()) return std::nullopt;
  std::vector<TokenId> tokens;
  for (std::size_t at = first; at != 0; at = reached[at].from) tokens.push_back(reached[at].move.token);
  std::ranges::reverse(tokens);
  return tokens;
}

// Nearest the end first. Tokens of one byte nearly always get there, so longer ones wait until those fail.
bool Masker::may_finish(State* state, std::span<const TokenId> sorted_barred) {
  using Task =
      std::tuple<bool, std::uint32_t, ByteMachine::Level, State*>;  // First, whether with long tokens.
  std::priority_queue<Task, std::vector<Task>, std::greater<>> tasks;
  std::unordered_set<const State*> seen;
  const auto reach = [&](State* to) {
    if (!seen.insert(to).second) return;
    for (const bool is_long : {false, true}) tasks.emplace(is_long, bytes_to_finish(to), to->level, to);
  };
  const std::size_t used_before = bytes_used();
  std::size_t tried = 0;
  const auto is_spent = [&] {
    return tried > most_tried_nodes || bytes_used() > used_before + most_tried_bytes;
  };
  for (reach(state); !tasks.empty();) {
    const bool is_long = std::get<bool>(tasks.top());
    State* const from = std::get<State*>(tasks.top());
    tasks.pop();
    if (may_end(from)) return true;
    for (const std::span<const TrieNode> trie : vocabulary_.tries()) {
      walk(trie, from, [&](const TrieNode& node, State* to) {
        ++tried;
        if (node.token != none && !std::ranges::binary_search(sorted_barred, node.token)) reach(to);
        return is_long && !is_spent();
      });
    }
    if (is_spent()) return true;
  }
  return false;
}

}  // namespace inferometer::enforcer
