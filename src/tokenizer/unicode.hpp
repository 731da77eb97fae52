#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/characters.hpp"
#include "tokenizer/lanes.hpp"

// Character properties as Python `tokenizers` has them, whatever the Unicode version of our libraries.
namespace inferometer::tokenizer::unicode {

struct Range {
  char32_t first, last;
  char32_t value = 0;
};

struct Table {
  std::span<const Range> ranges;  // Sorted.

  const Range* find(char32_t code) const;
  bool contains(char32_t code) const { return find(code) != nullptr; }
};

// tools/unicode_tables.py writes and explains these.
extern const Table controls, marks, nonspacing_marks, normalizing, numbers, punctuation, word_characters,
    new_lower_case, stand_ins;

// By the general category that a regex sees. `symbol` includes punctuation, and `control` all of category C.
enum class Kind : std::uint8_t { unknown, upper, lower, caseless, mark, symbol, control, number_or_space };

struct Traits {
  Kind kind : 3;
  bool has_stand_in : 1;
  bool survives_nfc : 1;  // NFC neither changes it, moves it nor joins it to what comes before.
};

Traits find_traits(char32_t code);

// A text has few different characters, so each is looked up when it is first seen.
inline Traits traits_of(char32_t code) {
  static std::array<Traits, 0x110000> table;
  const std::atomic_ref known{table[code]};
  Traits traits = known.load(std::memory_order_relaxed);
  if (traits.kind == Kind::unknown) [[unlikely]] {
    traits = find_traits(code);
    known.store(traits, std::memory_order_relaxed);
  }
  return traits;
}

// The character at `bytes`, which must be valid and not ASCII.
inline Utf8Character read_valid(const char* bytes) {
  const auto low = [&](std::size_t at) { return load<std::uint8_t>(bytes + at) & 0x3FU; };
  const unsigned lead = load<std::uint8_t>(bytes);
  if (lead < 0xE0) return {(lead & 0x1FU) << 6U | low(1), 2, true};
  if (lead < 0xF0) return {(lead & 0x0FU) << 12U | low(1) << 6U | low(2), 3, true};
  return {(lead & 0x07U) << 18U | low(1) << 12U | low(2) << 6U | low(3), 4, true};
}

// The first byte from `at` on that passes, or the size. `test` takes a signed byte or ByteLanes.
inline std::size_t find_byte(std::string_view text, std::size_t at, auto test) {
  if (at < text.size() && test(load<signed char>(&text[at]))) return at;
  for (; at + sizeof(ByteLanes) <= text.size(); at += sizeof(ByteLanes)) {
    if (const std::uint64_t passed = bits_of(test(load<ByteLanes>(&text[at]))); passed != 0)
      return at + static_cast<std::size_t>(std::countr_zero(passed));
  }
  while (at < text.size() && !test(load<signed char>(&text[at]))) ++at;
  return at;
}

inline std::size_t skip_ascii(std::string_view text, std::size_t at) {
  return find_byte(text, at, [](auto bytes) { return bytes < 0; });
}

inline bool is_ascii(std::string_view text) { return skip_ascii(text, 0) == text.size(); }

// `text` must be valid and not empty.
Utf8Character last_character(std::string_view text);
std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

// Each broken sequence becomes one U+FFFD, as in Python and Rust.
std::string repaired(std::string_view text);

enum class Form : std::uint8_t { nfc, nfd, nfkc, nfkd };
void append_normalized(std::string& out, std::string_view text, Form form);
void append_lower_case(std::string& out, std::string_view text);

// The size in bytes of the first grapheme cluster.
std::size_t grapheme_size(std::string_view text);

}  // namespace inferometer::tokenizer::unicode
