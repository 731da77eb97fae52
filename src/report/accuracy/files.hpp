#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "metrics/accuracy.hpp"
#include "model/run_info.hpp"

namespace inferometer::report {

constexpr std::string_view accuracy_file = "accuracy/accuracy_results.json";
constexpr std::string_view replies_file = "accuracy/replies.jsonl";

// It has the keys of MLPerf's file of the same name.
std::string accuracy_json(std::span<const metrics::Accuracy> phases);

// A line for each sample, also for one that was never sent.
void write_replies_file(const RunInfo& info, const std::filesystem::path& log,
                        const std::filesystem::path& target);

}  // namespace inferometer::report
