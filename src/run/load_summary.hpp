#pragma once

#include "model/run_info.hpp"
#include "workload/workload.hpp"

namespace inferometer::run {

// Logs what is about to be sent, and where.
void announce(const RunInfo& info, const workload::Workload& workload);

}  // namespace inferometer::run
