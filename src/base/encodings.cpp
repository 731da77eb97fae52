#include "base/encodings.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdint>

#include "base/error.hpp"
#include "base/number.hpp"
#include "base/text.hpp"

namespace inferometer {

std::string take_utf16(std::string_view& bytes, bool big_endian, bool are_last) {
  iconv_t converter = iconv_open("UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE");
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw Error{"cannot read UTF-16: " + describe_errno(errno)};
  std::string text(bytes.size() / 2 * 3 + 3, '\0');
  char* in =
      const_cast<char*>(bytes.data());  // NOLINT(cppcoreguidelines-pro-type-const-cast): it only reads.
  char* out = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  while (left > 0 && iconv(converter, &in, &left, &out, &room) == npos && (errno == EILSEQ || are_last)) {
    const std::size_t skipped = std::min<std::size_t>(left, 2);
    in += skipped;
    left -= skipped;
    out = std::copy_n("\uFFFD", 3, out);
    room -= 3;
  }
  iconv_close(converter);
  bytes.remove_prefix(bytes.size() - left);
  return text.erase(text.size() - room);
}

std::string decode_file(std::string_view bytes) {
  // Without a mark, the first character is ASCII, so one of its two bytes is zero.
  const bool big_endian = bytes.starts_with("\xFE\xFF") || bytes.starts_with('\0');
  const bool little_endian = bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[1] == '\0');
  std::string text = big_endian || little_endian ? take_utf16(bytes, big_endian, true) : std::string{bytes};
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

}  // namespace inferometer
