#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "input/values.hpp"

namespace inferometer::workload {
namespace {

constexpr std::size_t max_digits = 15;  // A double holds every such number.

std::optional<std::int64_t> plain_digits(std::string_view text) {
  if (text.empty() || text.size() > max_digits) return std::nullopt;
  std::int64_t value = 0;
  for (const char c : text) {
    if (!is_digit(c)) return std::nullopt;
    value = value * 10 + (c - '0');
  }
  return value;
}

// Digits in threes with `mark` between them, and perhaps a fraction of zeros after another mark.
std::optional<std::int64_t> grouped_digits(std::string_view text, std::string_view mark) {
  const std::size_t first = text.find(mark);
  if (first == 0 || first > 3 || text.front() == '0') return std::nullopt;
  std::string digits{text.substr(0, first)};
  text.remove_prefix(first);
  while (text.starts_with(mark)) {
    if (text.size() < mark.size() + 3) return std::nullopt;
    digits += text.substr(mark.size(), 3);
    text.remove_prefix(mark.size() + 3);
  }
  const bool zero_fraction = text.find_first_of(".,") == 0 && text.find_first_not_of('0', 1) > text.size();
  return text.empty() || zero_fraction ? plain_digits(digits) : std::nullopt;
}

std::optional<std::int64_t> with_thousands(std::string_view text, bool decimal_point) {
  constexpr std::array<std::string_view, 6> marks{",", ".", " ", "'", "\u00A0", "\u202F"};
  for (const std::string_view mark : marks) {
    if (mark == "." && decimal_point) continue;
    if (const auto value = grouped_digits(text, mark)) return value;
  }
  return std::nullopt;
}

// Absent if `text` has none of the full-width digits that East Asian keyboards type.
std::optional<std::string> with_ascii_digits(std::string_view text) {
  std::string narrow;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view character = rest.substr(0, 3);
    const bool is_wide = character.size() == 3 && character >= "\uFF10" && character <= "\uFF19";
    narrow += is_wide ? static_cast<char>('0' + (character.back() & 0x0F)) : rest.front();
    rest.remove_prefix(is_wide ? 3 : 1);
  }
  return narrow.size() == text.size() ? std::nullopt : std::optional{narrow};
}

Parsed<std::int64_t> as_decimal(std::string text, bool decimal_point) {
  if (!decimal_point) std::ranges::replace(text, ',', '.');
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value);
  if (error != std::errc{} || stop != end || !std::isfinite(value)) return {.problem = "is not a number"};
  if (value < 0) return {.problem = "is negative"};
  if (value != std::floor(value)) return {.problem = "is not a whole number"};
  if (value >= 1e15) return {.problem = "is too large"};
  return {static_cast<std::int64_t>(value)};
}

}  // namespace

Parsed<std::int64_t> parse_count(std::string_view text, char separator) {
  if (const auto value = plain_digits(text)) return {*value};
  if (text.empty()) return {.problem = "is empty"};
  if (const auto narrow = with_ascii_digits(text)) return parse_count(*narrow, separator);
  const bool decimal_point = separator == ',';
  const Parsed<std::int64_t> decimal = as_decimal(std::string{text}, decimal_point);
  const std::optional<std::int64_t> grouped = with_thousands(text, decimal_point);
  if (!grouped) return decimal;
  if (decimal.problem.empty()) return {.problem = "is ambiguous: its mark may be for decimals or thousands"};
  return {*grouped};
}

}  // namespace inferometer::workload
