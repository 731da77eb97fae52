#pragma once

#include <cstdint>
#include <string_view>

namespace inferometer {

using Seed = std::uint64_t;

// SplitMix64, with samplers of our own: the standard library's differ between implementations, and a seed
// must mean the same requests everywhere.
class Rng {
 public:
  constexpr explicit Rng(Seed seed) : state_{mix(seed)} {}

  // An independent generator for `key`. This one does not advance.
  constexpr Rng fork(std::uint64_t key) const { return Rng{state_ ^ mix(key + step)}; }
  constexpr Rng fork(std::string_view name) const {
    Rng result = *this;
    for (const char c : name) result = result.fork(static_cast<unsigned char>(c));
    return result;
  }

  constexpr std::uint64_t next() { return mix(state_ += step); }

  // Uniform in [0, bound).
  constexpr std::uint64_t below(std::uint64_t bound) {
    __extension__ using Wide = unsigned __int128;
    return static_cast<std::uint64_t>(Wide{next()} * bound >> 64U);
  }

  // Uniform in (0, 1); never an end, so its logarithm is finite.
  constexpr double uniform() { return (static_cast<double>(next() >> 12U) + 0.5) * 0x1p-52; }

  double normal();
  double exponential();
  double gamma(double shape);  // With scale 1.
  std::uint64_t poisson(double mean);

 private:
  static constexpr std::uint64_t step = 0x9E3779B97F4A7C15;

  static constexpr std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27U)) * 0x94D049BB133111EB;
    return x ^ (x >> 31U);
  }

  std::uint64_t state_;
};

// Keyed by purpose so that a new draw in one feature leaves the others unchanged.
constexpr Rng rng_for(Seed seed, std::string_view purpose, std::uint64_t index) {
  return Rng{seed}.fork(purpose).fork(index);
}

}  // namespace inferometer
