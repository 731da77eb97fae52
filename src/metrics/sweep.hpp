#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/plan/load.hpp"

namespace inferometer::metrics {

// Finds how many requests a second a server completes while it has more than it can serve.
class Saturation {
 public:
  void add_success(Duration start, Duration end);

  // Absent with fewer than two successes.
  std::optional<double> rate(double percentile) const;

 private:
  std::vector<double> ends_;
  Duration first_start_ = Duration::max(), fastest_ = Duration::max();
};

std::vector<StagePlan> sweep_stages(const SweepPlan& sweep, double saturation_rate);

}  // namespace inferometer::metrics
