#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>

#include "base/number.hpp"
#include "base/text.hpp"
#include "input/values.hpp"

namespace inferometer::input {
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
  const double value =
      parse_number<double>(std::string_view{text}.substr(text.starts_with('+') ? 1 : 0)).value_or(NAN);
  if (!std::isfinite(value)) return {.problem = "is not a number"};
  if (value < 0) return {.problem = "is negative"};
  if (value != std::floor(value)) return {.problem = "is not a whole number"};
  if (value >= 1e15) return {.problem = "is too large"};
  return {static_cast<std::int64_t>(value)};
}

constexpr int max_whole_digits = 19, decimals = 9;

bool all_digits(std::string_view text) { return std::ranges::all_of(text, is_digit); }
char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

// Digits in threes, as in "1,250,000" or "1 250", without their marks.
std::optional<std::string> ungrouped(std::string_view whole) {
  if (all_digits(whole)) return std::string{whole};
  const Parsed<std::int64_t> count = parse_count(whole, ',');
  if (whole.find_first_of("+-") != npos) return std::nullopt;
  if (whole.find('.') == npos)
    return count.problem.empty() ? std::optional{std::to_string(count.value)} : std::nullopt;
  std::string with_commas{whole};
  std::ranges::replace(with_commas, '.', ',');
  return ungrouped(with_commas);
}

// Takes "e-3" off the end.
std::optional<int> take_exponent(std::string_view& text) {
  const std::size_t at = text.find_first_of("eE");
  if (at == npos) return 0;
  std::string_view digits = text.substr(at + 1);
  text = text.substr(0, at);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  return parse_number<std::int16_t>(digits);
}

// `point` of the digits come before the decimal mark.
Parsed<Billionths> scaled(std::string_view digits, std::ptrdiff_t point) {
  for (; digits.starts_with('0'); --point) digits.remove_prefix(1);
  if (digits.empty()) return {};
  if (point > max_whole_digits) return {.problem = "is too large"};
  const auto digit = [&](std::ptrdiff_t at) {
    return at >= 0 && at < std::ssize(digits) ? digits[static_cast<std::size_t>(at)] - '0' : 0;
  };
  Billionths value = 0;
  for (std::ptrdiff_t at = 0; at < point + decimals; ++at) value = value * 10 + digit(at);
  return {value + (digit(point + decimals) >= 5 ? 1 : 0)};
}

// Nearly all of a trace's times: digits, and perhaps a fraction after a point that cannot be for thousands.
std::optional<Billionths> plain_decimal(std::string_view text, char decimal_mark) {
  const std::size_t point = text.find('.');
  const std::string_view digits = point == npos ? "0" : text.substr(point + 1);
  if (std::ssize(digits) > decimals || (digits.size() == 3 && decimal_mark != '.')) return std::nullopt;
  const std::optional<std::int64_t> whole = plain_digits(text.substr(0, point));
  std::optional<std::int64_t> fraction = plain_digits(digits);
  if (!whole || !fraction) return std::nullopt;
  for (auto place = std::ssize(digits); place < decimals; ++place) *fraction *= 10;
  return Billionths{*whole} * 1'000'000'000 + *fraction;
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

char decimal_mark_in(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::size_t last = text.find_last_of(".,");
  if (last == npos || text.find_first_not_of("0123456789.,eE+-' ") != npos) return 0;
  const std::size_t first = text.find_first_of(".,");
  if (first != last) return text[first] == text[last] ? other_mark(text[last]) : text[last];
  const bool may_group = last >= 1 && last <= 3 && text.front() != '0' && text.size() == last + 4 &&
                         all_digits(text.substr(last + 1));
  return may_group ? '\0' : text[last];
}

Parsed<Billionths> parse_decimal(std::string_view text, char decimal_mark) {
  if (const auto value = plain_decimal(text, decimal_mark)) return {*value};
  if (text.empty()) return {.problem = "is empty"};
  const char shown = decimal_mark_in(text);
  const char mark = shown != 0 ? shown : decimal_mark;
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::optional<int> exponent = take_exponent(text);
  const std::size_t point = text.find(mark == 0 ? '.' : mark);
  const std::string_view fraction = point == npos ? "" : text.substr(point + 1);
  const std::optional<std::string> whole = ungrouped(text.substr(0, point));
  if (!exponent || !whole || !all_digits(fraction) || (whole->empty() && fraction.empty())) {
    return {.problem = "is not a number"};
  }
  if (mark == 0 && text.find_first_of(".,") != npos) {
    return {.problem = "is ambiguous: its mark may be for decimals or thousands"};
  }
  Parsed<Billionths> number = scaled(*whole + std::string{fraction}, std::ssize(*whole) + *exponent);
  if (negative) number.value = -number.value;
  return number;
}

}  // namespace inferometer::input
