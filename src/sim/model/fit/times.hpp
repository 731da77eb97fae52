#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "sim/model/fit/least_squares.hpp"
#include "sim/model/fit/point.hpp"
#include "sim/model/settings.hpp"

namespace inferometer::sim {

// What is believed of an engine's times before any is measured, as a map from unknowns that are standard
// normal. Eight points cannot pin down forty times, so those that they leave open stay near the usual.
class TimesPrior {
 public:
  explicit TimesPrior(std::span<const Point> points);

  std::size_t size() const;
  StepCost cost(const Vector& unknowns) const;
  EntryDelay entry(const Vector& unknowns) const;
  Vector likenesses(const Load& load) const;  // To each of the entry delay's bumps.

 private:
  double step_;  // The quickest that was measured, in seconds.
  std::vector<LogLoad> bumps_;
  Cholesky bump_covariance_;
};

}  // namespace inferometer::sim
