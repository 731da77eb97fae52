#pragma once

#include <string>

#include "report/run_folder.hpp"

namespace inferometer::report {

// Makes a run's reports again from its run.json and record log, in `out` or, if that is empty, beside them,
// and prints the console. Throws if the run cannot be read; returns false if a write failed.
[[nodiscard]] bool rebuild(const RunFolder& source, const std::string& out, bool terminal);

}  // namespace inferometer::report
