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

void append_csv_row(std::string& text, const RunInfo& info, const Section& section);

// A row for each stage and for the whole run, those of the stages' parts, and one for each adapter, label and
// URL.
std::string stages_csv(const RunInfo& info, const RunSections& sections,
                       std::string_view stage_part_rows = {});

}  // namespace inferometer::report
