#pragma once

#include <functional>
#include <vector>

namespace inferometer::sim {

using Vector = std::vector<double>;

struct Solution {
  Vector point;
  double squares = 0;
};

// Levenberg-Marquardt, for a few unknowns of a scale near 1. Its slopes are taken over wide steps, as the
// residuals may be rough at close range.
Solution least_squares(const std::function<Vector(const Vector&)>& residuals, Vector start);

}  // namespace inferometer::sim
