#include <algorithm>
#include <charconv>
#include <optional>
#include <string>

#include "base/text.hpp"
#include "input/values.hpp"

namespace inferometer::workload {
namespace {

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
  std::int16_t exponent = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), exponent);
  return error == std::errc{} && stop == digits.end() ? std::optional<int>{exponent} : std::nullopt;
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

}  // namespace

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

}  // namespace inferometer::workload
