#include <algorithm>
#include <array>
#include <optional>

#include "base/text.hpp"
#include "input/values.hpp"

namespace inferometer::input {
namespace {

using std::chrono::hours;
using std::chrono::minutes;
using std::chrono::seconds;

constexpr std::string_view malformed = "is not a date and time such as 2024-05-01 09:00:02.5";

// Each method takes what it names from the front of the text, or takes nothing. A trace has millions of
// times, and the two that are always inlined are slow when their arguments are not constants.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_{text} {}

  bool at_end() const { return rest_.empty(); }
  bool at_digit() const { return !rest_.empty() && is_digit(rest_.front()); }

  [[gnu::always_inline]] bool one_of(std::string_view marks) {
    if (rest_.empty() || std::ranges::find(marks, rest_.front()) == marks.end()) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool word(std::string_view word) {
    if (rest_.empty() || rest_.front() < 'A') return false;  // As before an offset, and far cheaper.
    if (!equal_ignoring_case(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void spaces() {
    while (one_of(" ")) {
    }
  }

  // -1 if there is no digit.
  [[gnu::always_inline]] int number(int max_digits) {
    if (!at_digit()) return -1;
    int value = 0;
    for (; max_digits > 0 && at_digit(); --max_digits) {
      value = value * 10 + (rest_.front() - '0');
      rest_.remove_prefix(1);
    }
    return value;
  }

  // From 1, or -1.
  int month_name() {
    constexpr std::array<std::string_view, 12> names{"january",   "february", "march",    "april",
                                                     "may",       "june",     "july",     "august",
                                                     "september", "october",  "november", "december"};
    for (int month = 0; const std::string_view name : names) {
      ++month;
      if (word(name) || word(name.substr(0, 3))) return month;
    }
    return -1;
  }

  // Digits past the ninth are dropped.
  Duration fraction() {
    std::int64_t nanoseconds = 0;
    for (std::int64_t unit = 100'000'000; at_digit(); unit /= 10) nanoseconds += number(1) * unit;
    return Duration{nanoseconds};
  }

 private:
  std::string_view rest_;
};

Parsed<WallTime> midnight(int year, int month, int day) {
  if (year < 0 || month < 0 || day < 0) return {.problem = malformed};
  if (year < 1970 || year > 2200) return {.problem = "needs a four-digit year from 1970 to 2200"};
  const auto date = std::chrono::year{year} / month / day;
  if (month > 12 || day > 31 || !date.ok()) return {.problem = "is not a day of the calendar"};
  return {std::chrono::sys_days{date}};
}

Parsed<WallTime> read_date(Scanner& in) {
  if (!in.at_digit()) {  // Nov 16, 2023
    const int month = in.month_name();
    in.spaces();
    const int day = in.number(2);
    in.one_of(",");
    in.spaces();
    return midnight(in.number(4), month, day);
  }
  const int first = in.number(4);
  const bool dotted = in.one_of(".");
  if (!dotted && !in.one_of("-/ ")) return {.problem = malformed};
  const bool named = !in.at_digit();
  const int second = named ? in.month_name() : in.number(2);
  if (!in.one_of("-/. ")) return {.problem = malformed};
  if (first > 31) return midnight(first, second, in.number(2));
  const int year = in.number(4);
  if (dotted || named || first > 12 || first == second) return midnight(year, second, first);
  if (second > 12) return midnight(year, first, second);
  return {.problem = "is ambiguous: the day or the month may come first, so write dates as 2024-05-01"};
}

// The zone's lead over UTC.
std::optional<Duration> read_zone(Scanner& in) {
  if (in.at_end() || in.one_of("Zz")) return 0s;
  if ((in.word("UTC") || in.word("GMT")) && in.at_end()) return 0s;
  const bool behind = in.one_of("-");
  if (!behind && !in.one_of("+")) return std::nullopt;
  const int hour = in.number(2);
  const int minute = in.one_of(":") || in.at_digit() ? in.number(2) : 0;
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59) return std::nullopt;
  const Duration lead = hours{hour} + minutes{minute};
  return behind ? -lead : lead;
}

// From midnight UTC.
Parsed<Duration> read_time(Scanner& in) {
  int hour = in.number(2);
  const int minute = in.one_of(":") ? in.number(2) : -1;
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59) return {.problem = malformed};
  if (!in.one_of(":")) return {.problem = "has no seconds, which a spreadsheet may have cut off"};
  const int second = in.number(2);
  if (second < 0 || second > 60) return {.problem = malformed};
  const Duration fraction = in.one_of(".,") ? in.fraction() : 0s;
  in.spaces();
  if (!in.at_end() && hour <= 12) {
    if (in.word("AM")) hour %= 12;
    if (in.word("PM")) hour = hour % 12 + 12;
    in.spaces();
  }
  const std::optional<Duration> zone = read_zone(in);
  if (!zone || !in.at_end()) return {.problem = "does not end in a zone such as Z, UTC or +02:00"};
  return {hours{hour} + minutes{minute} + seconds{second} + fraction - *zone};
}

}  // namespace

Parsed<WallTime> parse_timestamp(std::string_view text) {
  if (text.empty()) return {.problem = "is empty"};
  Scanner in{text};
  const Parsed<WallTime> date = read_date(in);
  if (!date.problem.empty()) return date;
  if (!in.one_of(" Tt,:")) return {.problem = malformed};
  in.spaces();
  const Parsed<Duration> time = read_time(in);
  return {date.value + time.value, time.problem};
}

}  // namespace inferometer::input
