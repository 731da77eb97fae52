#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace inferometer {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

inline Instant now() { return std::chrono::steady_clock::now(); }

constexpr double to_seconds(Duration duration) { return std::chrono::duration<double>{duration}.count(); }

// Ten years: far above any run, and low enough that sums of such spans cannot overflow a Duration.
constexpr double max_seconds = 3.2e8;

// `seconds` must be finite and within +-max_seconds.
constexpr Duration from_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>{seconds});
}

// Reads a span with a unit, such as "250us", "1.5s" or "1m30s". Zero needs no unit.
std::optional<Duration> parse_duration(std::string_view text);

// For people: "250 us", "12.5 ms", "3 s", "2 min 5 s".
std::string describe_duration(Duration duration);

}  // namespace inferometer
