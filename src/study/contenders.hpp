#pragma once

#include <string>
#include <vector>

#include "report/compare/comparison.hpp"

namespace inferometer::study {

// One side of a comparison. Each path is a run, a folder of runs, another tool's results, a study, or a part
// of one: STUDY:CASE or STUDY:KEY=VALUE. Runs of the same point are repeats. Throws Error.
report::Contender read_contender(const std::vector<std::string>& paths);

}  // namespace inferometer::study
