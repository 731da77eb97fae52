#pragma once

#include <cstdint>
#include <optional>

#include "prompts/source.hpp"

// A search's points have their own lengths in time, and each must have the whole trace's mix of rows.
namespace inferometer::workload {

// A search over a replay sends the trace as it is.
inline bool draws_points(const LoadPlan& load) { return load.search && load.type != LoadType::trace_replay; }

// Absent for a point that only its duration ends.
std::optional<std::uint64_t> requests_of_point(const StagePlan& point, const Trace& trace);

// Without an end. `rows` are those of `inputs.trace`.
ItemSource items_of_point(ItemSource rows, const DataInputs& inputs);

}  // namespace inferometer::workload
