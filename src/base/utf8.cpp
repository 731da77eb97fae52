#include "base/utf8.hpp"

namespace inferometer {

void append_utf8(std::string& out, char32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const unsigned continuations = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  out += static_cast<char>((0xFF80U >> continuations) | (code >> (6 * continuations)));
  for (unsigned i = continuations; i-- > 0;) out += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

bool is_valid_utf8(std::string_view text) {
  while (!text.empty()) {
    const Utf8Character next = read_utf8(text);
    if (!next.valid) return false;
    text.remove_prefix(next.size);
  }
  return true;
}

}  // namespace inferometer
