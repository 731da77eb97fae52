#include "json/mend.hpp"

#include <algorithm>

#include "base/encodings.hpp"
#include "base/json_text.hpp"
#include "base/utf8.hpp"

namespace inferometer::json {
namespace {

bool is_trailing_comma(std::string_view text) {
  if (!text.starts_with(',')) return false;
  const std::size_t next = text.find_first_not_of(" \t\r\n", 1);
  return next != std::string_view::npos && (text[next] == '}' || text[next] == ']');
}

}  // namespace

std::string mended(std::string_view text, Mending more) {
  std::string out;
  const auto put = [&](std::size_t taken, std::string_view given) {
    out += given;
    text.remove_prefix(std::min(taken, text.size()));
  };
  for (bool in_string = false; !text.empty();) {
    const char32_t unit = escaped_unit(text);
    const Utf8Character next = read_utf8(text);
    if (is_surrogate(unit) && is_surrogate_pair(unit, escaped_unit(text.substr(6)))) {
      put(12, text.substr(0, 12));
    } else if (is_surrogate(unit)) {
      put(6, "\\ufffd");
    } else if (!next.valid && more.broken_utf8) {
      put(1, "\uFFFD");
    } else if (!in_string && text.starts_with("NaN")) {
      put(3, "null");
    } else if (!in_string && (text.starts_with("Infinity") || text.starts_with("-Infinity"))) {
      const std::size_t size = text.find('y') + 1;
      put(size, more.infinity_as_text ? json_string(text.substr(0, size)) : "null");
    } else if (!in_string && more.trailing_commas && is_trailing_comma(text)) {
      put(1, "");
    } else {
      in_string = in_string != (next.code == '"');
      const std::size_t size = next.code == '\\' ? 2 : next.size;
      put(size, text.substr(0, size));
    }
  }
  return out;
}

}  // namespace inferometer::json
