#pragma once

#include <cstdint>
#include <optional>
#include <random>

#include "base/random.hpp"

// These draw what NumPy does from a seed, so that a run can repeat one of a tool in Python.
namespace inferometer::schedule {

// `numpy.random.default_rng(seed)`.
class NumpyGenerator {
 public:
  explicit NumpyGenerator(Seed seed);

  std::uint32_t up_to(std::uint32_t most);  // One of `integers(0, most + 1, size=N)`.

 private:
  __extension__ using Wide = unsigned __int128;

  void step();
  std::uint32_t word();

  Wide state_ = 0, increment_ = 0;
  std::optional<std::uint32_t> spare_;
};

// The functions of `numpy.random`, after its `seed(seed)`.
class NumpyLegacy {
 public:
  explicit NumpyLegacy(Seed seed) : twister_{static_cast<std::uint32_t>(seed)} {}

  std::uint32_t up_to(std::uint32_t most);  // One of `randint(0, most + 1, size=N)`.
  double gamma(double shape);               // With scale 1.

 private:
  std::uint32_t word() { return static_cast<std::uint32_t>(twister_()); }
  double uniform();
  double exponential();
  double normal();
  double small_gamma(double shape);

  std::mt19937 twister_;
  std::optional<double> spare_;
};

}  // namespace inferometer::schedule
