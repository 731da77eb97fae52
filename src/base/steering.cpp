#include "base/steering.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/utf8.hpp"

namespace inferometer {

void escape_steering(std::string& text, std::size_t from) {
  const auto is_plain = [](char byte) { return static_cast<unsigned char>(byte) < 0x7F; };
  if (std::ranges::all_of(std::string_view{text}.substr(from), is_plain)) return;
  const std::string raw = text.substr(from);
  text.resize(from);
  for (std::string_view rest = raw; !rest.empty();) {
    const Utf8Character next = read_utf8(rest);
    if (next.code >= 0x7F && is_steering(next.code)) {
      text += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(next.code));
    } else {
      text += rest.substr(0, next.size);
    }
    rest.remove_prefix(next.size);
  }
}

}  // namespace inferometer
