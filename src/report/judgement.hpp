#pragma once

#include <string>
#include <vector>

#include "json/writer.hpp"
#include "report/sections.hpp"
#include "report/size_report.hpp"

// Whether a whole run passes, with its scores, its search and its sizing.
namespace inferometer::report {

// What makes it invalid, though its summary may be sound.
std::vector<std::string> faults_beside_summary(const RunSections& sections);

// The members `verdict`, `reasons`, `meets_targets`, and `parts`: which results it has besides its stages.
void write_judgement(json::Writer& json, const RunSections& sections, const Sizing* sizing);

}  // namespace inferometer::report
