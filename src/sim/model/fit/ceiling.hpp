#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "sim/model/fit/point.hpp"

namespace inferometer::sim {

// What a replica ran at once while other requests waited: a first guess at its slots or its memory.
struct Ceiling {
  std::size_t point = 0;  // Where it held most.
  double sequences = 0;
  double tokens = 0, reserved_tokens = 0;  // As they stood, and with their replies in full.
};

// Absent if no point shows such a queue.
std::optional<Ceiling> find_ceiling(std::span<const Point> points);

}  // namespace inferometer::sim
