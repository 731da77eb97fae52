#pragma once

#include <string>

#include "report/compare/side.hpp"

namespace inferometer::study {

// Reads a run of ours, a folder of lifecycle files, or one result file. Throws Error.
report::Side read_compared_run(const std::string& path);

}  // namespace inferometer::study
