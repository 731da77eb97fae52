#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "model/run_info.hpp"

namespace inferometer::records {

// Of run.json and the record log together. It rises only when an older reader would misread them.
constexpr int format_version = 1;

// Rises when a report key changes its meaning.
constexpr int definitions_version = 1;

// The content of run.json.
struct RunFile {
  RunInfo info;
  int definitions = definitions_version;
  // By stage, as of the last stage that ended. Shows whether the log has lost any.
  std::vector<std::uint64_t> record_counts;
};

// Throws if the log has more records of a stage that ended than the run wrote. `found` is by stage.
void refuse_surplus(const RunFile& run, const std::vector<std::uint64_t>& found, const std::string& log);

std::string to_json(const RunFile& run);

// Throws an Error that names no file.
RunFile parse_run_file(std::string_view json);

RunFile read_run_file(const std::filesystem::path& path);

}  // namespace inferometer::records
