#pragma once

#include <string>

#include "model/run_info.hpp"
#include "report/layout.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// A run's results on one screen.
Screen console_screen(const RunInfo& info, const RunSections& sections, bool colour);

// The same, and then `files`, which says where its reports went.
std::string console_text(const RunInfo& info, const RunSections& sections, const std::string& files,
                         bool colour);

}  // namespace inferometer::report
