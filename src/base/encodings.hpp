#pragma once

#include <string>
#include <string_view>

// Brings text as others write it into plain UTF-8.
namespace inferometer {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

// Takes all but a character that is cut off from the front of `bytes`; that too if they are the last. Half a
// pair becomes U+FFFD.
std::string take_utf16(std::string_view& bytes, bool big_endian, bool are_last);

// A small file's text without its marks. The file is UTF-8, or UTF-16 that starts with a mark or with ASCII.
std::string decode_file(std::string_view bytes);

// UTF-16 writes a character above U+FFFF as two surrogates, and so do JSON's escapes.
constexpr bool is_surrogate(char32_t unit) { return unit >= 0xD800 && unit <= 0xDFFF; }
constexpr bool is_surrogate_pair(char32_t high, char32_t low) {
  return high >> 10U == 0x36 && low >> 10U == 0x37;
}
constexpr char32_t join_surrogates(char32_t high, char32_t low) {
  return 0x10000 + ((high & 0x3FFU) << 10U) + (low & 0x3FFU);
}

// The code in a "\uXXXX" at the start of `text`, or zero.
char32_t escaped_unit(std::string_view text);

}  // namespace inferometer
