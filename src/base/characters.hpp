#pragma once

#include <string>
#include <string_view>

#include "base/utf8.hpp"

// Text as characters. A byte that is not UTF-8 counts as a U+FFFD.
namespace inferometer {

// Calls `visit(code, bytes)` for each.
void each_character(std::string_view text, auto&& visit) {
  while (!text.empty()) {
    const Utf8Character character = read_utf8(text);
    visit(character.code, text.substr(0, character.size));
    text.remove_prefix(character.size);
  }
}

inline std::u32string codes_of(std::string_view text) {
  std::u32string codes;
  each_character(text, [&](char32_t code, std::string_view) { codes += code; });
  return codes;
}

// Unicode's White_Space.
constexpr bool is_white_space(char32_t code) {
  if (code < 0x1680) return code == ' ' || (code >= '\t' && code <= '\r') || code == 0x85 || code == 0xA0;
  return code == 0x1680 || (code >= 0x2000 && code <= 0x200A) || code == 0x2028 || code == 0x2029 ||
         code == 0x202F || code == 0x205F || code == 0x3000;
}

constexpr bool is_python_space(char32_t code) {
  return is_white_space(code) || (code >= 0x1C && code <= 0x1F);
}

}  // namespace inferometer
