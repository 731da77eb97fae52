#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/model/fit/exposure.hpp"
#include "sim/model/fit/point.hpp"
#include "sim/model/profile.hpp"

namespace inferometer::sim {

// What a point's load comes to on a profile. Times are in seconds.
struct Replayed {
  struct OfCohort {
    Latencies mean;
    Exposure ttft, tpot;  // Of the mean request. Only if slopes were asked for.
  };

  std::vector<Latencies> requests;  // Those that count, in order of start.
  std::vector<OfCohort> cohorts;
  Latencies mean;
  double latency = 0, throughput = 0;
  double in_flight = 0;  // On one replica.
  double work = 0;       // About the nanoseconds that this took, but the same on any machine.
};

// The longest sequence of a point's.
std::int64_t most_tokens_of(const Point& point, const ClientHabits& habits);

// In a closed loop, only the first requests keep their recorded starts; a later one follows a predicted end.
// Throws Error if a request does not fit the KV cache, or the point is too large.
Replayed replay(const Point& point, const Profile& profile, bool with_slopes = false);

}  // namespace inferometer::sim
