#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace inferometer {

struct Utf8Character {
  char32_t code;     // U+FFFD when not valid.
  std::size_t size;  // Bytes read; 1 when not valid.
  bool valid;
};

constexpr bool is_utf8_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

// The first character of `text`, which must not be empty. Overlong forms and surrogates are not valid.
constexpr Utf8Character read_utf8(std::string_view text) {
  constexpr Utf8Character broken{0xFFFD, 1, false};
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1, true};
  if (lead < 0xC2 || lead > 0xF4) return broken;
  const std::size_t size = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
  if (text.size() < size) return broken;
  char32_t code = lead & (0x7FU >> size);
  for (std::size_t i = 1; i < size; ++i) {
    if (!is_utf8_continuation(text[i])) return broken;
    code = code << 6U | (static_cast<unsigned char>(text[i]) & 0x3FU);
  }
  const bool overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
  if (overlong || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return broken;
  return {code, size, true};
}

void append_utf8(std::string& out, char32_t code);

bool is_valid_utf8(std::string_view text);

}  // namespace inferometer
