#pragma once

#include <cstdint>

#include "base/names.hpp"
#include "base/random.hpp"

namespace inferometer {

// A distribution of whole numbers, such as lengths in tokens.
struct Distribution {
  enum class Type : std::uint8_t { normal, skew_normal, lognormal, uniform, poisson, fixed };

  Type type = Type::normal;
  std::int64_t min = 10;
  std::int64_t max = 1024;
  double mean = 512;
  double std_dev = 200;
  double skew = 0;
  // inference-perf starts the lognormal of text-only `random` and `synthetic` data at `min`, not at 0.
  bool lognormal_from_min = false;
};

constexpr auto names_of(Distribution::Type /*tag*/) {
  return name_list("normal", "skew_normal", "lognormal", "uniform", "poisson", "fixed");
}

// Clamped to [min, max], except for `fixed`.
std::int64_t sample(const Distribution& distribution, Rng rng);

// The bounds of what `sample` can return.
std::int64_t smallest(const Distribution& distribution);
std::int64_t largest(const Distribution& distribution);

}  // namespace inferometer
