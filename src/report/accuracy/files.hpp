#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "json/writer.hpp"
#include "metrics/accuracy.hpp"
#include "model/run_info.hpp"

namespace inferometer::report {

constexpr std::string_view accuracy_file = "accuracy/accuracy_results.json";
constexpr std::string_view replies_file = "accuracy/replies.jsonl";

// `write_more` is called for each phase in turn, to add a replaced tool's keys.
std::string accuracy_json(
    std::span<const metrics::Accuracy> phases,
    const std::function<void(json::Writer&, const metrics::Accuracy&)>& write_more = {});

// The replies that such a file counts in all.
std::uint64_t replies_in(std::string_view accuracy_json);

// A line for each sample, also for one that was never sent.
void write_replies_file(const RunInfo& info, const std::filesystem::path& log,
                        const std::filesystem::path& target);

}  // namespace inferometer::report
