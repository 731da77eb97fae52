#pragma once

#include <stop_token>
#include <string>

#include "report/studies/table.hpp"
#include "study/grid/design.hpp"

namespace inferometer::study {

// What is left to run, and how long that should take. After `resume`.
std::string describe_plan(const Design& design);

// Runs all that has not finished, and keeps the study's files up to date. The folder must be claimed. The
// observer hears of each run but its results. Throws Error if those files cannot be written.
report::StudyTable run_study(Design& design, run::Observer& observer, const std::stop_token& stop);

}  // namespace inferometer::study
