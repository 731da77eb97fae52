#pragma once

#include <span>
#include <vector>

#include "metrics/intervals.hpp"

// Intervals from the spread between runs, each of which gives one value of a figure.
namespace inferometer::metrics {

// Of a figure that cannot be negative. One value gives no bounds.
Estimate mean_of_runs(std::span<const double> values);

// At least three values in all.
struct TwoSamples {
  std::vector<double> base, next;
  double least_variance = 1e-12;  // Of one value, however well the runs agree.
};

// How far each `next` lies above its `base` on average. The intervals hold together.
std::vector<Estimate> differences_between_runs(std::span<const TwoSamples> figures);

}  // namespace inferometer::metrics
