#include "base/distribution.hpp"

#include <algorithm>
#include <cmath>

namespace inferometer {
namespace {

using Type = Distribution::Type;

double lognormal(const Distribution& d, Rng& rng) {
  const double origin = d.lognormal_from_min ? static_cast<double>(d.min) : 0;
  const double mean = d.mean > origin ? d.mean - origin : 1;
  const double variance = std::log1p(std::pow(d.std_dev / mean, 2));
  return origin + mean * std::exp(std::sqrt(variance) * rng.normal() - variance / 2);
}

double skew_normal(const Distribution& d, Rng& rng) {
  const double delta = d.skew / std::hypot(1, d.skew);
  const double folded = std::abs(rng.normal());
  return d.mean + d.std_dev * (delta * folded + std::sqrt(1 - delta * delta) * rng.normal());
}

double draw(const Distribution& d, Rng& rng) {
  switch (d.type) {
    case Type::normal:
      return d.mean + d.std_dev * rng.normal();
    case Type::skew_normal:
      return skew_normal(d, rng);
    case Type::lognormal:
      return lognormal(d, rng);
    case Type::uniform:
      return static_cast<double>(d.min) +
             static_cast<double>(rng.below(static_cast<std::uint64_t>(d.max - d.min) + 1));
    case Type::poisson:
      return static_cast<double>(rng.poisson(d.mean > 0 ? d.mean : 1));
    case Type::fixed:
      break;
  }
  return d.mean;
}

bool is_constant(const Distribution& d) {
  return d.type == Type::fixed || (d.std_dev == 0 && d.type != Type::uniform && d.type != Type::poisson);
}

}  // namespace

std::int64_t sample(const Distribution& distribution, Rng rng) {
  const double value = draw(distribution, rng);
  if (distribution.type == Type::fixed) return static_cast<std::int64_t>(value);
  return std::llrint(
      std::clamp(value, static_cast<double>(distribution.min), static_cast<double>(distribution.max)));
}

std::int64_t smallest(const Distribution& distribution) {
  return is_constant(distribution) ? sample(distribution, Rng{0}) : distribution.min;
}

std::int64_t largest(const Distribution& distribution) {
  return is_constant(distribution) ? sample(distribution, Rng{0}) : distribution.max;
}

}  // namespace inferometer
