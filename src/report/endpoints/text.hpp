#pragma once

#include <string>

#include "model/run_info.hpp"
#include "report/endpoints/tracked.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// Such as "9.87 QPS, 1,250 TPS over 10 s; 2 failed requests count in neither".
std::string describe_rates(const Tracked& tracked);

// report.txt.
std::string endpoints_text(const RunInfo& info, const Tracked& tracked, const RunSections& sections);

}  // namespace inferometer::report
