#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "report/compare/result_files.hpp"
#include "report/rebuild.hpp"

namespace inferometer::report {

// Prints another tool's results, which were read from `source`, and writes a `page`, or their own. Of `plan`,
// only the title, the labels and the GPUs are used. Throws an Error.
void report_results(const std::filesystem::path& source, std::span<const FileResult> results,
                    const ReportPlan& plan, const RebuildOptions& options, std::string page = {});

}  // namespace inferometer::report
