#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "base/random.hpp"

namespace inferometer::schedule {

// Draws what CPython's `random.Random(seed)` draws, so that a run can repeat one of a tool in Python.
class PythonRandom {
 public:
  explicit PythonRandom(Seed seed);

  double uniform();     // `random()`: in [0, 1).
  std::uint8_t byte();  // Each eight in turn are one `randbytes(8)`.
  void shuffle(std::span<std::uint32_t> items);
  std::vector<std::uint32_t> sample(std::uint32_t size, std::uint32_t count);  // Of `range(size)`.

 private:
  std::uint32_t below(std::uint32_t bound);
  std::uint32_t word() { return static_cast<std::uint32_t>(twister_()); }

  std::mt19937 twister_;
  std::uint32_t spare_ = 0;
  int spare_bytes_ = 0;
};

}  // namespace inferometer::schedule
