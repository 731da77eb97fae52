#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "enforcer/byte_machine.hpp"
#include "enforcer/interner.hpp"

namespace inferometer::enforcer {

struct Allowed;

// A level of the machine, with what has been learnt about it. It never moves.
struct State {
  // Bytes that lead to the same state share a slot of `next`, as do all that are not allowed.
  const std::uint8_t* slots;
  State** next;  // Null until learnt.
  ByteMachine::Level level;
  std::uint8_t last_byte = 0;  // It was first reached by this byte, from `from`.
  const State* from = nullptr;
  std::uint32_t moves = none;
  std::array<std::uint32_t, 2> letter_runs{none, none};  // For each kind of `Words`.
  std::atomic<const Allowed*> allowed = nullptr;         // Read without the lock.
};

// Remembers each step of a machine.
class States {
 public:
  explicit States(const Grammar& grammar);

  ByteMachine& machine() const { return *machine_; }
  State* start() { return state_of(machine_->start(), nullptr, 0); }
  State* looser(State* state) { return state_of(machine_->looser(state->level), nullptr, 0); }
  State* dead() const { return dead_; }
  State* after(State* state, std::uint8_t byte) {
    State* const known = state->next[state->slots[byte]];
    return known ? known : learn(*state, byte);
  }
  State* after(State* state, std::string_view bytes);

  // The same position as a state of `other`, which has the same grammar.
  State* adopt(const States& other, const State* state);
  // Any this many of `letters` can follow, or more; at most `enough`.
  std::uint32_t run_of(State* state, std::string_view letters, std::uint32_t enough);

  // Lasts as long as the states do. Nothing is ever copied to make room, so no call takes long.
  template <class T>
  std::span<T> allocate(std::size_t count) {
    allocated_ += count * sizeof(T);  // NOLINT(bugprone-sizeof-expression): `T` may be a pointer.
    return {std::pmr::polymorphic_allocator<T>{&arena_}.allocate(count), count};
  }
  // A lasting copy, shared with any equal one.
  std::span<const std::uint32_t> keep(std::span<const std::uint32_t> words);
  std::size_t bytes_used() const { return machine_->bytes_used() + allocated_; }

 private:
  struct Layout {
    const std::uint8_t* slots;
    std::uint16_t live;  // How many slots come before that of the bytes that are not allowed.
  };

  State* state_of(ByteMachine::Level level, const State* from, std::uint8_t byte);
  State* learn(State& state, std::uint8_t byte);
  Layout layout_of(ByteMachine::Level level);

  std::unique_ptr<ByteMachine> machine_;
  std::pmr::monotonic_buffer_resource arena_{std::size_t{16} << 10U};
  std::size_t allocated_ = 0;
  std::vector<State*> by_level_, reached_;
  Interner<std::uint64_t> layout_keys_;
  std::vector<Layout> layouts_;
  std::pmr::unordered_map<std::uint64_t, std::span<const std::uint32_t>> kept_{&arena_};  // By hash.
  State* unlearnt_ = nullptr;  // The only slot of each state that no byte has left yet.
  State* dead_;
};

}  // namespace inferometer::enforcer
