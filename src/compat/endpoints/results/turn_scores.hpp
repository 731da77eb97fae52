#pragma once

#include <filesystem>

namespace inferometer::compat::endpoints {

// scores.json: each graded turn of the log, and the totals by domain.
void write_turn_scores(const std::filesystem::path& log, const std::filesystem::path& target);

}  // namespace inferometer::compat::endpoints
