#pragma once

#include <vector>

#include "sim/model/fit/observations.hpp"
#include "sim/model/settings.hpp"

namespace inferometer::sim {

// The latencies that a stage's requests would have, on a virtual clock. Each must fit the KV cache.
// In a closed loop, only the first requests keep their recorded starts; a later one follows a predicted end.
std::vector<Latencies> replay(const ObservedStage& stage, SchedulerSettings settings);

}  // namespace inferometer::sim
