#pragma once

#include <string>

#include "model/run_info.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// A summary or stage file. In each object inference-perf's keys come first, in its order, and then ours.
std::string lifecycle_json(const RunInfo& info, const Section& section);

}  // namespace inferometer::report
