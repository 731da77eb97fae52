#include "base/retry_delay.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <string>

#include "base/number.hpp"
#include "base/text.hpp"

namespace inferometer {
namespace {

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
  if (const auto number = parse_number<double>(text); number && std::isfinite(*number) && *number >= 0)
    return bounded(in_ms ? *number / 1000 : *number);
  const auto date = in_ms ? std::nullopt : read_date(text);
  if (!date) return std::nullopt;
  return bounded(*date - to_seconds(now.time_since_epoch()));
}

}  // namespace inferometer
