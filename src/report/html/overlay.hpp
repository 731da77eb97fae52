#pragma once

#include <string>
#include <vector>

#include "report/rebuild.hpp"

namespace inferometer::report::html {

// Draws the runs in `folders` together, in a report.html in `out`, and prints its path. Throws an Error.
void write_overlay(const std::vector<std::string>& folders, const ReportChanges& changes,
                   const std::string& out);

}  // namespace inferometer::report::html
