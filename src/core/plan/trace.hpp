#pragma once

#include <optional>
#include <string>

#include "core/time.hpp"

namespace inferometer {

struct TracePlan {
  std::string file;
  std::string format;  // Empty: detected.
  double speed = 1;
  Duration start{};  // The window, in trace time from the first row.
  std::optional<Duration> duration;
};

}  // namespace inferometer
