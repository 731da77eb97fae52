#pragma once

#include <string>

#include "model/run_info.hpp"
#include "report/sections.hpp"

namespace inferometer::report::html {

// The content of a run's report.html.
std::string run_page(const RunInfo& info, const RunSections& sections);

}  // namespace inferometer::report::html
