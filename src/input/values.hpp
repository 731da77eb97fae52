#pragma once

#include <cstdint>
#include <string_view>

#include "base/time.hpp"

// Cells as people and spreadsheets write them. What could mean two things is refused, never guessed.
namespace inferometer::input {

template <class T>
struct Parsed {
  T value{};
  std::string_view problem;  // Empty, or words to follow the cell, such as "is not a whole number".
};

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

// "20", "20.0", "2E+01" or "1,313". A file whose `separator` is a comma has a decimal point; any other may
// have either mark.
Parsed<std::int64_t> parse_count(std::string_view text, char separator);

// A number in billionths, which holds nanoseconds since 1970 and seconds with nine decimals alike.
__extension__ using Billionths = __int128;
constexpr std::int64_t billion = 1'000'000'000;

// '.' or ',' if `text` is a number that shows which of them marks decimals in its file, or else 0.
char decimal_mark_in(std::string_view text);

// "-1.25", "1,250.5" or "1.5e3", below 1e19. With a `decimal_mark` of 0, "1.250" is ambiguous.
Parsed<Billionths> parse_decimal(std::string_view text, char decimal_mark);

// A date and a time to the nanosecond, such as "2024-05-01T09:00:02.5+02:00". Without a zone it is UTC.
Parsed<WallTime> parse_timestamp(std::string_view text);

}  // namespace inferometer::input
