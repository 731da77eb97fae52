#include "enforcer/masker.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

namespace inferometer::enforcer {
namespace {

// How many ways to split the rest into tokens are followed at once.
constexpr std::size_t beam_width = 8;
// Further from the end than this many bytes, only one is: a token more or less matters little there.
constexpr std::size_t beam_reach = 1000;

}  // namespace

void Allowed::fill(std::span<std::uint32_t> mask) const {
  std::ranges::fill(std::ranges::copy(base, mask.begin()).out, mask.end(), 0);
  for (const TokenId id : more) set_bit(mask, id);
}

Masker::Masker(const Grammar& grammar, const Vocabulary& vocabulary)
    : vocabulary_{vocabulary}, states_{grammar}, path_(vocabulary.longest + 1) {}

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

const Allowed& Masker::allowed(State* state) {
  if (const Allowed* known = state->allowed) return *known;
  const PlainRun run = states_.machine().plain_run(state->level);
  const std::size_t longest = vocabulary_.plain_up_to.size() - 1;
  const std::size_t ready = std::min<std::size_t>(run.length, longest);
  found_.clear();
  if (may_end(state)) found_ = vocabulary_.end_tokens;
  walk(run.exact || ready == longest ? vocabulary_.not_plain : vocabulary_.all, state,
       [&](const TrieNode& node, State*) {
         if (node.plain <= ready) return false;
         if (node.token != none) found_.push_back(node.token);
         return true;
       });
  Allowed result{vocabulary_.plain_up_to[ready]};
  const bool are_many = found_.size() * 4 > vocabulary_.mask_words();
  const std::span kept = states_.allocate<std::uint32_t>(are_many ? result.base.size() : found_.size());
  if (are_many) {
    Allowed{result.base, found_}.fill(kept);
    result.base = kept;
  } else {
    std::ranges::copy(found_, kept.begin());
    result.more = kept;
  }
  const Allowed* const made = std::construct_at(states_.allocate<Allowed>(1).data(), result);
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
    walk(beneath(vocabulary_.all, bytes.substr(at)), end, [&](const TrieNode& node, State*) {
      found = found || node.token != none;
      return !found;
    });
    if (found) places.push_back(at);
  }
  return places;
}

// The tokens whose every byte brings the end nearer.
const Masker::Moves& Masker::finishing_moves(State* state) {
  if (state->moves != none) return moves_[state->moves];
  std::vector<Move> found;
  walk(vocabulary_.all, state, [&](const TrieNode& node, State* to) {
    const std::uint32_t distance = bytes_to_finish(to);
    if (distance >= bytes_to_finish(path_[node.depth])) return false;
    if (node.token != none) found.push_back({distance, to, node.token});
    return true;
  });
  // Ties go by token, not by state, whose addresses depend on what the cache has seen.
  Moves moves{{}, found.size() > 1000};
  while (moves.best.size() < beam_width && !found.empty()) {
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
    const std::size_t width = reached[first].move.distance > beam_reach ? 1 : beam_width;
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

}  // namespace inferometer::enforcer
