#pragma once

#include <cstddef>
#include <string>

// Characters that command a terminal, or reorder the text around them.
namespace inferometer {

constexpr bool is_steering(char32_t c) {
  const bool sets_direction = c == 0x061C || c == 0x200E || c == 0x200F || (c >= 0x202A && c <= 0x202E) ||
                              (c >= 0x2066 && c <= 0x2069);
  return c < 0x20 || (c >= 0x7F && c <= 0x9F) || c == 0x2028 || c == 0x2029 || sets_direction;
}

// Spells those from U+007F up as "\u202e", which JSON and YAML read as the same text. The lower ones are
// layout, or have been escaped by whoever wrote the strings.
void escape_steering(std::string& text, std::size_t from = 0);

}  // namespace inferometer
