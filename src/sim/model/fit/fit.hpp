#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sim/model/fit/point.hpp"
#include "sim/model/profile.hpp"
#include "sim/model/uncertainty.hpp"

namespace inferometer::sim {

// The server's settings, where they are known.
struct KnownLimits {
  std::optional<std::int64_t> slots, token_budget, kv_blocks;
  std::int64_t block_size = 16;
  std::optional<bool> keeps_prefixes;
  bool reserves_output = false;
};

struct Fit {
  Profile profile;  // Without a source.
  // The means of each point and then of each one held out, as predicted by times that were not fitted to it.
  // With fewer than three points, those are not checked, and have none.
  std::vector<Latencies> checks;
};

OperatingPoint operating_point(const Point& point, double in_flight, const Latencies& mean);

// The batching model whose replay of `points` is closest to what was measured. They must not be empty.
// Throws Error if a request does not fit a known KV cache.
Fit fit(std::span<const Point> points, std::span<const Point> held_out, const KnownLimits& known);

}  // namespace inferometer::sim
