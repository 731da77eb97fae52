#include "base/retry_delay.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ctime>
#include <string>

#include "base/text.hpp"

namespace inferometer {
namespace {

std::optional<double> read_number(const std::string& text) {
  double number = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number);
  if (result.ec != std::errc{} || result.ptr != end || !std::isfinite(number) || number < 0)
    return std::nullopt;
  return number;
}

// Seconds since 1970, from any of HTTP's three forms.
std::optional<double> read_date(const std::string& text) {
  for (const char* form : {"%a, %d-%b-%y %T GMT", "%a, %d %b %Y %T GMT", "%a %b %d %T %Y"}) {
    std::tm time{};
    const char* end = strptime(text.c_str(), form, &time);
    if (end != nullptr && *end == '\0') return static_cast<double>(timegm(&time));
  }
  return std::nullopt;
}

Duration bounded(double seconds) { return from_seconds(std::clamp(seconds, 0.0, max_seconds)); }

}  // namespace

std::optional<Duration> retry_delay(std::string_view name, std::string_view value, WallTime now) {
  const bool in_ms = equal_ignoring_case(name, "retry-after-ms");
  if (!in_ms && !equal_ignoring_case(name, "retry-after")) return std::nullopt;
  const std::string text{trim(value)};
  if (const auto number = read_number(text)) return bounded(in_ms ? *number / 1000 : *number);
  const auto date = in_ms ? std::nullopt : read_date(text);
  if (!date) return std::nullopt;
  return bounded(*date - to_seconds(now.time_since_epoch()));
}

}  // namespace inferometer
