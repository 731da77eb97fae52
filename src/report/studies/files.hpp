#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "report/html/run_charts.hpp"
#include "report/studies/table.hpp"

namespace inferometer::report {

// The index has no points if the runs are in another folder.
std::string study_json(const StudyTable& table, const StudyIndex& index);
std::string study_csv(const StudyTable& table);
// Ends with the details of the `overlaid` runs.
std::string study_page(const StudyTable& table, const std::string& title, html::Runs overlaid);

// All three. Throws Error.
void save_study(const std::filesystem::path& folder, const StudyTable& table, const StudyIndex& index,
                html::Runs overlaid = {});

// Moves aside any files of those names.
void clear_study_files(const std::filesystem::path& folder);

// Of runs that are elsewhere. Earlier files move aside, unless they say the same.
void save_summary(const std::filesystem::path& folder, const StudyTable& table, const std::string& title,
                  html::Runs overlaid);

}  // namespace inferometer::report
