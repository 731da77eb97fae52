#pragma once

#include <string>
#include <utility>
#include <vector>

#include "report/compare/comparison.hpp"

namespace inferometer::study {

// The two sides of a comparison. Each path is a run, a folder of runs, another tool's results, a study, or a
// part of one: STUDY:CASE or STUDY:KEY=VALUE. Runs of the same point are repeats. Throws Error.
std::pair<report::Contender, report::Contender> read_contenders(const std::vector<std::string>& base,
                                                                const std::vector<std::string>& next);

}  // namespace inferometer::study
