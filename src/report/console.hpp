#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "model/run_info.hpp"
#include "report/layout.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// All that the console can say of a run: the verdict, what was sent, latency and throughput, then the rest.
Screen console_screen(const RunInfo& info, const RunSections& sections, bool colour);

// The same, and then `files`, which says where its reports went. Absent a `height`, nothing is left out.
std::string console_text(const RunInfo& info, const RunSections& sections, const std::string& files,
                         bool colour, std::optional<std::size_t> height = screen_height);

}  // namespace inferometer::report
