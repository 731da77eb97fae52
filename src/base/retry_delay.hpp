#pragma once

#include <optional>
#include <string_view>

#include "base/time.hpp"

namespace inferometer {

// The wait that a reply's header asks for: Retry-After in seconds or as an HTTP date, or retry-after-ms.
// Absent for any other header, and for a value that cannot be read. A date in the past gives zero.
std::optional<Duration> retry_delay(std::string_view name, std::string_view value, WallTime now);

}  // namespace inferometer
