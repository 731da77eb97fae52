#pragma once

#include <string>

#include "model/run_info.hpp"
#include "workload/workload.hpp"

namespace inferometer::cli {

// Such as "streamed, 20 a second, for about 1 min". The length is left out where only the server decides it.
std::string summarize_load(const RunInfo& info, const workload::Workload& workload);

}  // namespace inferometer::cli
