#pragma once

#include <vector>

#include "core/plan/load.hpp"
#include "report/layout.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// The distributions of times and lengths.
void add_distribution_table(Screen& screen, const metrics::Figures& figures);

// A line for each stage.
void add_stage_table(Screen& screen, const LoadPlan& load, const std::vector<Section>& stages);

}  // namespace inferometer::report
