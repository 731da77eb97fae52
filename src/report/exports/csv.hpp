#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "model/run_info.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

constexpr std::string_view requests_csv_file = "per_request_metrics.csv";
constexpr std::string_view stages_csv_file = "per_stage_metrics.csv";

// A quoted cell on one line, which no spreadsheet takes for a formula.
std::string csv_text(std::string_view text);

// A row for each request.
void write_requests_csv(const RunInfo& info, const std::filesystem::path& log,
                        const std::filesystem::path& target);

// A row for each stage, for the whole run, and for each adapter, label and URL.
std::string stages_csv(const RunInfo& info, const RunSections& sections);

}  // namespace inferometer::report
