#pragma once

#include <string>

#include "compat/endpoints/results/tracked.hpp"
#include "model/run_info.hpp"
#include "report/sections.hpp"

namespace inferometer::compat::endpoints {

// The series' buckets must have been filled.
std::string result_summary_json(const RunInfo& info, const Tracked& tracked, const report::Section& whole);
std::string final_snapshot_json(const Tracked& tracked);

}  // namespace inferometer::compat::endpoints
