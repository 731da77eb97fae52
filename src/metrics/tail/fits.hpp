#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

// Private to this folder. Least-squares fits of the requests' timings to one trait each.
namespace inferometer::metrics::tail {

enum class Shape : std::uint8_t {
  rising,  // More of the trait is never faster.
  named,   // Each value has a level of its own.
  windows  // The trait is a time, and a few spans of it are slower than the rest.
};

struct Trait {
  Trait(Shape its_shape, std::vector<double> its_values);

  Shape shape;
  std::vector<double> values;        // For each request.
  std::vector<std::uint32_t> order;  // The requests, by rising value.
};

struct Fit {
  std::vector<double> effects;  // What the trait adds to each request's timing.
  double gain = 0;              // By how much that lowers the sum of squared errors.
  std::vector<std::pair<std::size_t, std::size_t>> windows;  // Ranges of `order`, the gravest first.
};

Fit fit(const Trait& trait, std::span<const double> timings);

// The logarithm of the chance that `drawn` of `all`, taken at random, hold at least `hits` of the `marked`.
double log_chance(std::size_t all, std::size_t marked, std::size_t drawn, std::size_t hits);

// The lower of two in the middle. `values` must not be empty.
double quantile_of(std::vector<double> values, double share);

}  // namespace inferometer::metrics::tail
