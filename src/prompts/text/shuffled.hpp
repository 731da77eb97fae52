#pragma once

#include <bit>
#include <cstdint>
#include <utility>

#include "base/random.hpp"

namespace inferometer::workload {

// What stands at `place` when the numbers below `count` are shuffled by `rng`, in no memory. A Feistel
// network permutes a range of 4^n numbers, and is applied again until it lands below `count`.
constexpr std::uint64_t shuffled(std::uint64_t place, std::uint64_t count, Rng rng) {
  const unsigned half = static_cast<unsigned>(std::bit_width(count)) / 2 + 1;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  do {
    std::uint64_t left = place >> half;
    std::uint64_t right = place & mask;
    for (std::uint64_t round = 0; round < 6; ++round)
      left = std::exchange(right, left ^ (rng.fork(round).fork(right).next() & mask));
    place = left << half | right;
  } while (place >= count);
  return place;
}

}  // namespace inferometer::workload
