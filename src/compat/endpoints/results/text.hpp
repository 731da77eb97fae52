#pragma once

#include <optional>
#include <string>

#include "compat/endpoints/results/tracked.hpp"
#include "model/run_info.hpp"
#include "report/sections.hpp"

namespace inferometer::compat::endpoints {

// Such as "9.87 QPS, 1,250 TPS over 10 s; 2 failed requests count in neither".
std::string describe_rates(const Tracked& tracked);

// Both mean TPOTs and why they differ, if they do.
std::optional<std::string> describe_other_tpot(const Tracked& tracked, const metrics::Figures& own);

// report.txt.
std::string endpoints_text(const RunInfo& info, const Tracked& tracked, const report::RunSections& sections);

}  // namespace inferometer::compat::endpoints
