#pragma once

#include <string_view>

#include "base/characters.hpp"

// Characters as Python's strings class them, since the scores that ours are compared with come from there.
namespace inferometer::scoring {

bool is_word(char32_t code);  // A letter or a digit of any script, or "_".

constexpr bool is_digit(char32_t code) { return code >= '0' && code <= '9'; }
constexpr char32_t ascii_lower(char32_t code) { return code >= 'A' && code <= 'Z' ? code + 32 : code; }
constexpr bool is_ascii_alphanumeric(char32_t code) {
  return is_digit(code) || (ascii_lower(code) >= 'a' && ascii_lower(code) <= 'z');
}

std::string_view strip(std::string_view text);

}  // namespace inferometer::scoring
