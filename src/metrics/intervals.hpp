#pragma once

#include <optional>
#include <span>
#include <vector>

#include "expr/target.hpp"
#include "metrics/series.hpp"

// Confidence intervals that allow for neighbouring requests being alike: docs/explanation/measurement.md.
namespace inferometer::metrics {

constexpr double usual_confidence = 0.95;

struct Confidence {
  double level = usual_confidence;
  double pooled_degrees = 0;  // Of freedom, for one side of a comparison. They count if they are more.
};

// A bound is absent where the samples are too few to give one.
struct Estimate {
  double value = 0;
  std::optional<double> low, high;
  double degrees = 0;  // Of freedom, if the bounds rest on the spread of batches.

  // The farther bound's distance, as a share of the value.
  std::optional<double> relative_error() const;

  // The same relative bounds around a value that is known more exactly.
  Estimate moved_to(double exact) const;
};

// Those that `compare` tests. Reports give intervals for those that attempts measure.
std::vector<expr::Figure> headline_figures();

// `attempts` are in order of their start. Absent if they do not measure the figure. A rate is that of the
// attempts given, which may be a sample.
std::optional<Estimate> estimate(const expr::Figure& figure, std::span<const Attempt> attempts,
                                 Confidence confidence = {});

// From the same figure for each of some equal batches of requests, in order.
Estimate batch_estimate(double value, std::span<const double> batches, Confidence confidence);

// Welch's, for the difference of two estimates at the usual confidence. 0 unless both have degrees.
double pooled_degrees(const Estimate& first, const Estimate& second);

// For a figure that cannot be negative. The lower bound is taken on a log scale, so that it stays above 0.
Estimate with_margin(double value, double margin);

// Wilson's interval, for a share of so many independent trials.
Estimate share_estimate(double share, double trials, double confidence);

// The standard normal value below which `share` lies, which must be between 0 and 1.
double normal_score(double share);

}  // namespace inferometer::metrics
