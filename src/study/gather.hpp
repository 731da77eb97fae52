#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "report/rebuild.hpp"
#include "report/studies/table.hpp"

// Makes a study's table of results that exist: studies, runs, folders of runs, and other tools' files.
namespace inferometer::study {

// Of the point's finished runs.
std::vector<report::Reading> read_point(const std::filesystem::path& study, const report::StudyPoint& point,
                                        const report::ReportChanges& changes = {});

// The runs' folders directly in `folder`. None if it is a run itself.
std::vector<std::string> runs_within(const std::filesystem::path& folder);

// Writes nothing.
report::StudyTable table_of_results(const std::string& path, const report::ReportChanges& changes);
std::string page_of_results(const std::string& path, const report::ReportChanges& changes);

// Writes the study's files to `out`, which may be empty for one study: that keeps its own. Throws Error.
report::StudyTable report_together(const std::vector<std::string>& paths,
                                   const report::ReportChanges& changes, const std::filesystem::path& out);

}  // namespace inferometer::study
