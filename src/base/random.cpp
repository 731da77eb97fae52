#include "base/random.hpp"

#include <cmath>
#include <numbers>

namespace inferometer {

double Rng::normal() {
  const double radius = std::sqrt(2 * exponential());
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

double Rng::exponential() { return -std::log(uniform()); }

// Marsaglia and Tsang's method.
double Rng::gamma(double shape) {
  if (shape < 1) {
    const double larger = gamma(shape + 1);
    return larger * std::pow(uniform(), 1 / shape);
  }
  const double d = shape - 1.0 / 3;
  while (true) {
    const double z = normal();
    const double v = std::pow(1 + z / std::sqrt(9 * d), 3);
    if (v > 0 && std::log(uniform()) < z * z / 2 + d - d * v + d * std::log(v)) return d * v;
  }
}

// Counts the arrivals of a unit-rate process before `mean`, skipping ahead by gamma draws while that is safe.
std::uint64_t Rng::poisson(double mean) {
  std::uint64_t count = 0;
  while (mean > 30) {
    const auto skipped = static_cast<std::uint64_t>(std::fmax(1, mean - 5 * std::sqrt(mean)));
    const double elapsed = gamma(static_cast<double>(skipped));
    if (elapsed > mean) return count + skipped - 1;  // Five deviations out; the nearest count will do.
    count += skipped;
    mean -= elapsed;
  }
  while ((mean -= exponential()) > 0) ++count;
  return count;
}

}  // namespace inferometer
