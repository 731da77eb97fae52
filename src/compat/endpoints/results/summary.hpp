#pragma once

#include <string>

#include "compat/endpoints/results/tracked.hpp"
#include "model/run_info.hpp"
#include "report/sections.hpp"

namespace inferometer::compat::endpoints {

// The series' buckets must have been filled.
std::string result_summary_json(const RunInfo& info, const Tracked& tracked, const report::Section& whole);
std::string final_snapshot_json(const Tracked& tracked);
// Our own file of scores, with the keys that only endpoints' has.
std::string accuracy_results_json(const Tracked& tracked, const report::RunSections& sections);

}  // namespace inferometer::compat::endpoints
