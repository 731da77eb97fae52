#pragma once

#include "model/plan/trajectories.hpp"

namespace inferometer::workload {

// Reads the file as a run would, and throws Error at its first fault.
void check_trajectories(const TrajectoriesPlan& plan);

}  // namespace inferometer::workload
