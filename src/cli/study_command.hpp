#pragma once

#include <filesystem>

#include "report/publisher.hpp"
#include "report/studies/table.hpp"

namespace inferometer::cli {

// Of a study whose files have been saved in `folder`.
void print_study(const report::StudyTable& table, const std::filesystem::path& folder, report::Form form);

}  // namespace inferometer::cli
