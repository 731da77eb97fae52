#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace inferometer {

// Absent unless all of `text` is a number that fits. `format` is a base, or a std::chars_format.
template <class Number>
std::optional<Number> parse_number(std::string_view text, auto... format) {
  Number number{};
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number, format...);
  return error == std::errc{} && rest == text.end() ? std::optional{number} : std::nullopt;
}

}  // namespace inferometer
