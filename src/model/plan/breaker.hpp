#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace inferometer {

// With a `window`, a share of its samples; without, a number of hits in a row.
struct BreakerTrigger {
  double threshold = 1;
  std::optional<Duration> window;
  std::uint64_t min_samples = 0;
};

// A rule that stops the run.
struct BreakerPlan {
  std::string name;
  std::vector<std::string> matches, rules;  // JMESPath over each finished request.
  std::vector<BreakerTrigger> triggers;
};

}  // namespace inferometer
