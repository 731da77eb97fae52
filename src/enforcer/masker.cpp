#include "enforcer/masker.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

namespace inferometer::enforcer {
namespace {

// How many ways to split the rest into tokens are followed at once.
constexpr std::size_t beam_width = 8;
// Further from the end than this many bytes, only one is: a token more or less matters little there.
constexpr std::size_t beam_reach = 1000;

}  // namespace

Masker::Masker(const Grammar& grammar, const Vocabulary& vocabulary)
    : vocabulary_{vocabulary}, machine_{grammar}, table_(256, dead), states_(1), path_(max_token_bytes + 1) {}

Masker::State Masker::state_of(Machine::Level level) {
  if (level == none) return dead;
  if (level >= by_level_.size()) by_level_.resize(std::size_t{2} * level + 1, none);
  if (by_level_[level] != none) return by_level_[level];
  const Bytes possible = machine_.next_bytes(level);
  const std::size_t row = table_.size();
  table_.resize(row + 256, dead);
  for (std::size_t word = 0; word < 256; word += 64) {
    for (std::uint64_t bits = (possible >> word & Bytes{~0ULL}).to_ullong(); bits != 0; bits &= bits - 1) {
      table_[row + word + static_cast<std::size_t>(std::countr_zero(bits))] = none;
    }
  }
  states_.push_back({level});
  return by_level_[level] = static_cast<State>(states_.size() - 1);
}

Masker::State Masker::learn(State state, std::uint8_t byte) {
  const State to = state_of(machine_.after(states_[state].level, byte));
  return table_[std::size_t{state} * 256 + byte] = to;
}

Masker::State Masker::after(State state, std::string_view bytes) {
  for (const char byte : bytes) state = next(state, static_cast<std::uint8_t>(byte));
  return state;
}

Masker::Allowed Masker::find_allowed(State state) {
  const TextFrame::PlainRun run = machine_.plain_run(states_[state].level);
  const std::size_t longest = vocabulary_.plain_up_to.size() - 1;
  const std::size_t ready = std::min<std::size_t>(run.length, longest);
  const std::span<const TrieNode> trie =
      run.exact || ready == longest ? vocabulary_.not_plain : vocabulary_.all;
  Allowed allowed{ready};
  if (may_end(state)) allowed.more = vocabulary_.end_tokens;
  path_[0] = state;
  for (std::size_t i = 0; i < trie.size();) {
    const TrieNode& node = trie[i];
    const State to = node.plain <= ready ? dead : next(path_[node.depth], node.byte);
    if (to == dead) {
      i = node.after;
      continue;
    }
    path_[node.depth + 1U] = to;
    if (node.token != none) allowed.more.push_back(node.token);
    ++i;
  }
  if (allowed.more.size() * 4 > vocabulary_.mask_words()) {
    allowed.whole = vocabulary_.plain_up_to[ready];
    for (const TokenId id : std::exchange(allowed.more, {})) set_bit(allowed.whole, id);
  }
  mask_bytes_ += sizeof(Allowed) + 4 * (allowed.more.capacity() + allowed.whole.size());
  return allowed;
}

void Masker::fill_mask(State state, std::span<std::uint32_t> mask) {
  if (states_[state].allowed == none) {
    allowed_.push_back(find_allowed(state));
    states_[state].allowed = static_cast<std::uint32_t>(allowed_.size() - 1);
  }
  const Allowed& allowed = allowed_[states_[state].allowed];
  const Mask& base = allowed.whole.empty() ? vocabulary_.plain_up_to[allowed.plain_length] : allowed.whole;
  std::ranges::fill(std::ranges::copy(base, mask.begin()).out, mask.end(), 0);
  for (const TokenId id : allowed.more) set_bit(mask, id);
}

// The tokens whose every byte brings the end nearer.
const Masker::Moves& Masker::finishing_moves(State state) {
  if (states_[state].moves != none) return moves_[states_[state].moves];
  std::vector<Move> found;
  const std::span<const TrieNode> trie = vocabulary_.all;
  path_[0] = state;
  for (std::size_t i = 0; i < trie.size();) {
    const TrieNode& node = trie[i];
    const State to = next(path_[node.depth], node.byte);
    if (to == dead || bytes_to_finish(to) >= bytes_to_finish(path_[node.depth])) {
      i = node.after;
      continue;
    }
    path_[node.depth + 1U] = to;
    if (node.token != none) found.push_back({bytes_to_finish(to), to, node.token});
    ++i;
  }
  // Ties go by token, not by state, whose numbers depend on what the cache has seen.
  Moves moves{{}, found.size() > 1000};
  while (moves.best.size() < beam_width && !found.empty()) {
    const Move move =
        std::ranges::min(found, {}, [](const Move& m) { return std::pair{m.distance, m.token}; });
    moves.best.push_back(move);
    std::erase_if(found, [&](const Move& other) { return other.to == move.to; });
  }
  states_[state].moves = static_cast<std::uint32_t>(moves_.size());
  return moves_.emplace_back(std::move(moves));
}

std::optional<std::vector<TokenId>> Masker::shortest_finish(State state) {
  struct Reached {
    Move move;
    std::size_t from;
  };
  std::vector<Reached> reached{{{bytes_to_finish(state), state, none}, 0}};
  const std::size_t used_before = bytes_used();
  const std::size_t steps_before = machine_.steps_taken();
  std::size_t first = 0;  // Of those reached with the most tokens, which are sorted by distance.
  while (first < reached.size() && reached[first].move.distance > 0) {
    if (bytes_used() > used_before + max_search_bytes)
      refuse_over_limit("the search for a finish", max_search_bytes, "bytes of memory");
    if (machine_.steps_taken() > steps_before + max_steps)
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

std::size_t Masker::bytes_used() const {
  return machine_.bytes_used() + table_.size() * sizeof(State) + mask_bytes_ + moves_.size() * 128;
}

}  // namespace inferometer::enforcer
