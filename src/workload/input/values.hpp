#pragma once

#include <cstdint>
#include <string_view>

#include "core/time.hpp"

// Cells as people and spreadsheets write them. What could mean two things is refused, never guessed.
namespace inferometer::workload {

template <class T>
struct Parsed {
  T value{};
  std::string_view problem;  // Empty, or words to follow the cell, such as "is not a whole number".
};

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

// "20", "20.0", "2E+01" or "1,313". A file whose `separator` is a comma has a decimal point; any other may
// have either mark.
Parsed<std::int64_t> parse_count(std::string_view text, char separator);

// A date and a time to the nanosecond, such as "2024-05-01T09:00:02.5+02:00". Without a zone it is UTC.
Parsed<WallTime> parse_timestamp(std::string_view text);

}  // namespace inferometer::workload
