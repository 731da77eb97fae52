#include "scoring/characters.hpp"

#include <utf8proc.h>

#include <algorithm>

namespace inferometer::scoring {

bool is_word(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return code == '_' || (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
         (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO);
}

std::string_view strip(std::string_view text) {
  std::size_t start = text.size();
  std::size_t end = start;
  each_character(text, [&](char32_t code, std::string_view bytes) {
    if (is_python_space(code)) return;
    const auto at = static_cast<std::size_t>(bytes.data() - text.data());
    start = std::min(start, at);
    end = at + bytes.size();
  });
  return text.substr(start, end - start);
}

}  // namespace inferometer::scoring
