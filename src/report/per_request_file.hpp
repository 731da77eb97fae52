#pragma once

#include <filesystem>

#include "model/run_info.hpp"

namespace inferometer::report {

// Converts the record log to inference-perf's per-request report, a record at a time. `target` appears only
// once it is whole.
void write_per_request_file(const RunInfo& info, const std::filesystem::path& log,
                            const std::filesystem::path& target);

}  // namespace inferometer::report
