#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/characters.hpp"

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

bool is_ascii(std::string_view text);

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
