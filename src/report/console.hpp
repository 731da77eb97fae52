#pragma once

#include <string>

#include "core/run_info.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// A run's results on one screen. `files` says where its reports went.
std::string console_text(const RunInfo& info, const RunSections& sections, const std::string& files,
                         bool colour);

}  // namespace inferometer::report
