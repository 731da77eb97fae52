#pragma once

#include <filesystem>
#include <string>

#include "model/run_info.hpp"
#include "report/run_folder.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// Writes mlcommons/endpoints' result files, and returns their rates for the console. Throws Error.
std::string write_endpoints_files(const RunInfo& info, const RunSections& sections,
                                  const std::filesystem::path& log, const RunFolder& folder);

}  // namespace inferometer::report
