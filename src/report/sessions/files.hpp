#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "model/run_info.hpp"
#include "report/sessions/tally.hpp"

// In each object inference-perf's keys come first, in its order, and then ours.
namespace inferometer::report {

constexpr std::string_view per_session_file = "per_session_lifecycle_metrics.json";
std::string session_file(const SessionSection& section);

std::string session_json(const RunInfo& info, const SessionSection& section);

void write_per_session_file(const RunInfo& info, const std::filesystem::path& log,
                            const std::filesystem::path& target);

}  // namespace inferometer::report
