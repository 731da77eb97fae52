#include "enforcer/states.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <string>

namespace inferometer::enforcer {
namespace {

constexpr std::array<std::uint8_t, 256> one_slot{};
// Where letters lead to more states than this, a walk of the tokens costs less than following them all.
constexpr std::size_t most_reached = 64;

}  // namespace

States::States(const Grammar& grammar)
    : machine_{make_machine(grammar)},
      dead_{new (allocate<State>(1).data()) State{one_slot.data(), &dead_, none}} {}

State* States::state_of(ByteMachine::Level level, const State* from, std::uint8_t byte) {
  if (level == none) return dead_;
  if (level >= by_level_.size()) by_level_.resize(std::size_t{level} + 256);
  State*& state = by_level_[level];
  if (!state) state = new (allocate<State>(1).data()) State{one_slot.data(), &unlearnt_, level, byte, from};
  return state;
}

States::Layout States::layout_of(ByteMachine::Level level) {
  const Bytes possible = machine_->next_bytes(level);
  const Bytes alike = machine_->alike_bytes(level) & possible & possible << 1;
  using Key = std::array<std::uint64_t, 8>;
  const std::uint32_t id = layout_keys_.intern(std::bit_cast<Key>(std::array{possible, alike}));
  if (id < layouts_.size()) return layouts_[id];
  const std::span<std::uint8_t> slots = allocate<std::uint8_t>(256);
  const auto live = static_cast<std::uint16_t>((possible & ~alike).count());
  for (std::size_t byte = 0, begun = 0; byte < 256; ++byte) {
    if (possible[byte] && !alike[byte]) ++begun;
    slots[byte] = static_cast<std::uint8_t>(possible[byte] ? begun - 1 : live);
  }
  return layouts_.emplace_back(Layout{slots.data(), live});
}

State* States::learn(State& state, std::uint8_t byte) {
  if (state.next == &unlearnt_) {
    const Layout layout = layout_of(state.level);
    const std::span<State*> next = allocate<State*>(layout.live + 1U);
    std::ranges::fill(next, nullptr);
    next.back() = dead_;
    state.slots = layout.slots;
    state.next = next.data();
  }
  State*& to = state.next[state.slots[byte]];
  if (!to) to = state_of(machine_->after(state.level, byte), &state, byte);
  return to;
}

State* States::after(State* state, std::string_view bytes) {
  for (const char byte : bytes) state = after(state, static_cast<std::uint8_t>(byte));
  return state;
}

State* States::adopt(const States& other, const State* state) {
  const ByteMachine::Level copy = machine_->copy_level(*other.machine_, state->level);
  if (copy != none) return state_of(copy, nullptr, 0);
  // The way by which it was first reached skips each loop of the output, so it is usually short.
  std::string way;
  for (; state->from; state = state->from) way += static_cast<char>(state->last_byte);
  std::ranges::reverse(way);
  return after(start(), way);
}

std::span<const std::uint32_t> States::keep(std::span<const std::uint32_t> words) {
  std::span<const std::uint32_t>& kept = kept_[XXH3_64bits(words.data(), words.size_bytes())];
  // NOLINTNEXTLINE(modernize-use-ranges): that compares a word at a time.
  if (std::equal(kept.begin(), kept.end(), words.begin(), words.end())) return kept;
  const std::span<std::uint32_t> copy = allocate<std::uint32_t>(words.size());
  std::copy_n(words.data(), words.size(), copy.data());
  return kept = copy;
}

std::uint32_t States::run_of(State* state, std::string_view letters, std::uint32_t enough) {
  reached_.assign(1, state);
  std::size_t next = 0;
  for (std::uint32_t run = 0; run < enough && next < reached_.size(); ++run) {
    for (const std::size_t end = reached_.size(); next < end; ++next) {
      const State* previous = nullptr;
      for (const char letter : letters) {
        State* const to = after(reached_[next], static_cast<std::uint8_t>(letter));
        if (to == dead_ || reached_.size() > most_reached) return run;
        if (to != previous && std::ranges::find(reached_, to) == reached_.end()) reached_.push_back(to);
        previous = to;
      }
    }
  }
  return enough;
}

}  // namespace inferometer::enforcer
