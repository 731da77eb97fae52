#include "scoring/characters.hpp"

#include <utf8proc.h>

#include <algorithm>

#include "base/utf8.hpp"

namespace inferometer::scoring {
namespace {

bool is_between(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return category >= first && category <= last;
}

}  // namespace

bool is_space(char32_t code) {
  if (code < 0x80) return (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= ' ');
  return code == 0x85 || is_between(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_word(char32_t code) {
  return code == '_' || is_between(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO) ||
         is_between(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

std::string_view strip(std::string_view text) {
  std::size_t start = text.size();
  std::size_t end = start;
  for (std::size_t at = 0; at < text.size();) {
    const Utf8Character character = read_utf8(text.substr(at));
    if (!is_space(character.code)) {
      start = std::min(start, at);
      end = at + character.size;
    }
    at += character.size;
  }
  return text.substr(start, end - start);
}

}  // namespace inferometer::scoring
