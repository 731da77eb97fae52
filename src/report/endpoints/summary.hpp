#pragma once

#include <string>

#include "model/run_info.hpp"
#include "report/endpoints/tracked.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// The series' buckets must have been filled.
std::string result_summary_json(const RunInfo& info, const Tracked& tracked, const Section& whole);
std::string final_snapshot_json(const RunInfo& info, const Tracked& tracked);

}  // namespace inferometer::report
