#pragma once

#include <filesystem>
#include <string_view>

#include "cli/report_flags.hpp"
#include "report/rebuild.hpp"
#include "report/size_report.hpp"

// report_source.json says from which records, and with which flags, `report` made the files beside it.
// Reports that are as the run or the study wrote them have none. All throw Error.
namespace inferometer::cli {

void note_source_of_run(const report::RunFolder& reports, const report::RunFolder& source,
                        const report::StoredRun& run, const ReportFlags& flags);
// A sizing has one too, as its records alone would pass for a prediction.
void note_source_of_sizing(const report::Sizing& sizing);
void note_source_of_study(const report::RunFolder& reports, const std::filesystem::path& source,
                          const ReportFlags& flags);
void forget_source(const report::RunFolder& reports);

}  // namespace inferometer::cli
