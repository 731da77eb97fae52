#pragma once

#include <cstdint>
#include <optional>

#include "base/error.hpp"
#include "base/time.hpp"
#include "sim/model/statistics.hpp"

namespace inferometer::sim {

// Watches how long after their deadlines tokens are handed to their connections. It reads no clock.
class Punctuality {
 public:
  // A warning, at most once a minute, if over a tenth of the recent tokens were 10 ms late.
  std::optional<Diagnostic> note(std::int64_t tokens, Instant due, Instant at);

  const Histogram& lateness() const { return lateness_; }

 private:
  Histogram lateness_{{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 1}};
  Instant window_end_ = Instant::min(), quiet_until_ = Instant::min();
  std::int64_t tokens_ = 0, late_tokens_ = 0;
};

}  // namespace inferometer::sim
