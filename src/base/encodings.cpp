#include "base/encodings.hpp"

#include <charconv>

#include "base/utf8.hpp"

namespace inferometer {
namespace {

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) return 0;
    const char32_t first = static_cast<unsigned char>(bytes[at]);
    const char32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8U | second : second << 8U | first;
  };
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (is_surrogate_pair(code, unit(at + 2))) {
      at += 2;
      code = join_surrogates(code, unit(at));
    }
    append_utf8(text, code);
  }
  return text;
}

}  // namespace

std::string decode_file(std::string_view bytes) {
  // Without a mark, the first character is ASCII, so one of its two bytes is zero.
  const bool big_endian = bytes.starts_with("\xFE\xFF") || bytes.starts_with('\0');
  const bool little_endian = bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[1] == '\0');
  std::string text = big_endian || little_endian ? from_utf16(bytes, big_endian) : std::string{bytes};
  std::size_t start = 0;
  while (std::string_view{text}.substr(start).starts_with(byte_order_mark)) start += byte_order_mark.size();
  return text.erase(0, start);
}

char32_t escaped_unit(std::string_view text) {
  unsigned code = 0;
  if (text.size() >= 6 && text.starts_with("\\u"))
    std::from_chars(text.data() + 2, text.data() + 6, code, 16);
  return code;
}

std::string percent_decoded(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    unsigned byte = 0;
    const bool escaped = text.size() >= 3 && text.front() == '%' &&
                         std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    result += escaped ? static_cast<char>(byte) : text.front();
    text.remove_prefix(escaped ? 3 : 1);
  }
  return result;
}

}  // namespace inferometer
