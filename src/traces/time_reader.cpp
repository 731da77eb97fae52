#include "traces/time_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace inferometer::workload {
namespace {

input::Billionths nanoseconds(input::Billionths number, Duration unit) {
  return (number * unit.count() + (number < 0 ? -input::billion : input::billion) / 2) / input::billion;
}

// From 2001 to 2096, so that the four units cannot be taken for each other.
bool is_since_1970(input::Billionths number, Duration unit) {
  const input::Billionths seconds = nanoseconds(number, unit) / input::billion;
  return seconds >= input::billion && seconds < input::Billionths{4} * input::billion;
}

std::string_view symbol(Duration unit) {
  if (unit >= 1ms) return unit == 1s ? "s" : "ms";
  return unit == 1us ? "us" : "ns";
}

}  // namespace

TimeReader::TimeReader(const TracePlan& plan, const Header& header, char decimal_mark)
    : plan_{plan},
      format_{header.format},
      name_{header.names[Role::time]},
      decimal_mark_{decimal_mark},
      unit_{plan.time_unit ? plan.time_unit : unit_in_name(name_)},
      reason_{plan.time_unit ? "as time_unit says" : "from the column's name"} {}

void TimeReader::take_unit_from_units_row(std::string_view cell) {
  if (unit_) return;
  unit_ = unit_named(cell);
  reason_ = "from the row of units";
}

input::Parsed<Duration> TimeReader::read(std::string_view text, std::uint64_t line) {
  if (kind_ == Kind::unknown || kind_ == Kind::date) {
    const input::Parsed<WallTime> date = input::parse_timestamp(text);
    if (date.problem.empty()) kind_ = Kind::date;
    if (kind_ == Kind::date || !input::parse_decimal(text, '.').problem.empty()) {
      return {date.value.time_since_epoch(), date.problem};
    }
  }
  const input::Parsed<input::Billionths> number = input::parse_decimal(text, decimal_mark_);
  if (!number.problem.empty()) return {.problem = number.problem};
  if (kind_ == Kind::unknown) choose_unit(number.value, text, line);
  return to_time(number.value, text, line);
}

void TimeReader::choose_unit(input::Billionths first, std::string_view text, std::uint64_t line) {
  const auto choose = [&](Kind kind, Duration unit, std::string_view reason) {
    kind_ = kind;
    unit_ = unit;
    reason_ = reason;
  };
  constexpr std::array<Duration, 4> units{1s, 1ms, 1us, 1ns};
  const auto* epoch = std::ranges::find_if(units, [&](Duration unit) { return is_since_1970(first, unit); });
  if (unit_) {
    kind_ = Kind::stated;
  } else if (epoch != units.end()) {
    choose(Kind::epoch, *epoch, "since 1970, by their size");
  } else if (!plan_.uses_times) {
    choose(Kind::unused, 1us, "");
  } else if (format_ == TraceFormat::burst_gpt || format_ == TraceFormat::mooncake) {
    choose(Kind::of_format, format_ == TraceFormat::burst_gpt ? 1s : 1ms, "the format's unit");
  } else {
    refuse_unit(text, line);
  }
}

input::Parsed<Duration> TimeReader::to_time(input::Billionths number, std::string_view text,
                                            std::uint64_t line) const {
  const Duration unit = unit_.value_or(1s);
  // Other tools write Mooncake's columns with seconds, which show in their fractions.
  const bool is_presumed =
      kind_ == Kind::of_format && format_ == TraceFormat::mooncake && plan_.format.empty();
  if (is_presumed && number % input::billion != 0) refuse_unit(text, line);
  const bool is_epoch = is_since_1970(number, unit);
  if (kind_ == Kind::epoch && !is_epoch) {
    return {.problem =
                "is no time since 1970, as the first row's seemed to be; if neither is, set time_unit"};
  }
  if (is_epoch && text.find("E+") < 8)
    return {.problem = "has too few digits, which a spreadsheet may have cut off"};
  const input::Billionths time = nanoseconds(number, unit);
  if (time < earliest_trace_time.count() || time > latest_trace_time.count())
    return {.problem = "is too large for its unit; check time_unit"};
  return {Duration{static_cast<std::int64_t>(time)}};
}

void TimeReader::refuse_unit(std::string_view text, std::uint64_t line) const {
  throw Error{
      Diagnostic{plan_.file, line,
                 fmt::format("the unit of {} \"{}\" is ambiguous: it may be seconds, milliseconds or less",
                             name_, excerpt(text, 60)),
                 "set the trace's time_unit to s, ms, us or ns, as in --load.trace.time_unit ms"}};
}

std::string TimeReader::describe() const {
  if (kind_ == Kind::date) return "times as dates";
  if (!unit_ || kind_ == Kind::unknown || kind_ == Kind::unused) return "times not used";
  return fmt::format("times in {} ({})", symbol(*unit_), reason_);
}

}  // namespace inferometer::workload
