#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "input/values.hpp"
#include "traces/columns.hpp"

namespace inferometer::workload {

// Far enough from a Duration's limits that any two times can be subtracted.
constexpr Duration earliest_trace_time = -1'000'000'000s, latest_trace_time = 7'300'000'000s;

// Reads a trace's times. The first good one decides between dates and numbers, and the numbers' unit.
class TimeReader {
 public:
  // `decimal_mark` is as for `parse_decimal`. `plan` must outlive this.
  TimeReader(const TracePlan& plan, const Header& header, char decimal_mark);

  void take_unit_from_units_row(std::string_view cell);

  // Throws Error if nothing tells the unit.
  input::Parsed<Duration> read(std::string_view text, std::uint64_t line);

  bool reads_dates() const { return kind_ == Kind::date; }
  // Such as "times in ms (from the column's name)".
  std::string describe() const;

 private:
  enum class Kind : std::uint8_t { unknown, date, stated, epoch, of_format, unused };

  void choose_unit(input::Billionths first, std::string_view text, std::uint64_t line);
  input::Parsed<Duration> to_time(input::Billionths number, std::string_view text, std::uint64_t line) const;
  [[noreturn]] void refuse_unit(std::string_view text, std::uint64_t line) const;

  const TracePlan& plan_;
  TraceFormat format_;
  std::string name_;
  char decimal_mark_;
  Kind kind_ = Kind::unknown;
  std::optional<Duration> unit_;
  std::string_view reason_;
};

}  // namespace inferometer::workload
