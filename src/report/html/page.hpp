#pragma once

#include <string>

#include "model/run_info.hpp"
#include "report/sections.hpp"

namespace inferometer::report {
struct Sizing;
}  // namespace inferometer::report

namespace inferometer::report::html {

// The content of a run's report.html. With the `sizing` that chose its fleet, it leads with that answer.
std::string run_page(const RunInfo& info, const RunSections& sections, const Sizing* sizing = nullptr);

}  // namespace inferometer::report::html
