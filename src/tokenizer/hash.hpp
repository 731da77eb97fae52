#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

namespace inferometer::tokenizer {

constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value ^ value >> 32U) * 0x9E37'79B9'7F4A'7C15U;
  value = (value ^ value >> 29U) * 0xD6E8'FEB8'6659'FD93U;
  return value ^ value >> 32U;
}

// The first and last eight bytes. With the size, they tell apart all texts of up to 16 bytes.
struct Ends {
  static constexpr std::size_t whole_up_to = 16;
  std::uint64_t head = 0, tail = 0;

  bool operator==(const Ends&) const = default;
};

template <class Word>
Word word_at(std::string_view text, std::size_t at) {
  Word word{};
  std::memcpy(&word, &text[at], sizeof word);
  return word;
}

inline Ends ends_of(std::string_view text) {
  const std::size_t size = text.size();
  if (size >= 8) return {word_at<std::uint64_t>(text, 0), word_at<std::uint64_t>(text, size - 8)};
  if (size >= 4) return {word_at<std::uint32_t>(text, 0), word_at<std::uint32_t>(text, size - 4)};
  if (size >= 2) return {word_at<std::uint16_t>(text, 0), word_at<std::uint16_t>(text, size - 2)};
  return {size == 1 ? word_at<std::uint8_t>(text, 0) : 0U, 0};
}

inline std::uint64_t hash_of(std::string_view text, Ends ends) {
  std::uint64_t hash = ends.head * 0xA076'1D64'78BD'642FU + text.size();
  for (std::size_t at = 8; at + 8 < text.size(); at += 8) hash = mix(hash) ^ word_at<std::uint64_t>(text, at);
  return mix(hash ^ ends.tail * 0xE703'7ED1'A0B4'28DBU);
}

// A flat hash table keyed by two numbers.
template <class Value>
class PairMap {
 public:
  const Value* find(std::uint32_t first, std::uint32_t second) const {
    const Slot& slot = slots_[place(key_of(first, second))];
    return slot.key == unused ? nullptr : &slot.value;
  }

  void prefetch(std::uint32_t first, std::uint32_t second) const {
    __builtin_prefetch(&slots_[mix(key_of(first, second)) & (slots_.size() - 1)]);
  }

  // Adds a default value if there is none. The reference lasts until the next call.
  Value& at(std::uint32_t first, std::uint32_t second) {
    if (size_ * 2 >= slots_.size()) grow();
    Slot& slot = slots_[place(key_of(first, second))];
    if (slot.key == unused) ++size_;
    slot.key = key_of(first, second);
    return slot.value;
  }

 private:
  static constexpr std::uint64_t unused = ~std::uint64_t{0};
  struct Slot {
    std::uint64_t key = unused;
    Value value{};
  };

  static std::uint64_t key_of(std::uint64_t first, std::uint64_t second) { return first << 32U | second; }

  std::size_t place(std::uint64_t key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t index = mix(key) & mask;
    while (slots_[index].key != key && slots_[index].key != unused) index = (index + 1) & mask;
    return index;
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
      if (slot.key != unused) slots_[place(slot.key)] = slot;
    }
  }

  std::vector<Slot> slots_{16};
  std::size_t size_ = 0;
};

}  // namespace inferometer::tokenizer
