#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "json/writer.hpp"
#include "model/run_info.hpp"
#include "report/layout.hpp"
#include "report/sections.hpp"

// What a section's figures come to: whether they meet their targets, how sure they are, and what they cost.
namespace inferometer::report {

// Around the figure as the report gives it, since the attempts may be a sample. Absent without intervals.
std::optional<metrics::Estimate> estimate_of(const expr::Figure& figure, const RunInfo& info,
                                             const Section& section);

// For people: "212 ms", "1.25%", "1,250", or "no data".
std::string figure_text(Metric metric, std::optional<double> value);

// "sustained", or "over the whole run".
std::string_view basis_text(const metrics::Figures& figures);

// "212 ms", and what else decided the result.
std::string result_text(const metrics::TargetResult& result);

// An array, with an object for each target.
void write_target_results(json::Writer& json, std::string_view key,
                          std::span<const metrics::TargetResult> results);

// The keys that end a lifecycle file.
void write_answers(json::Writer& json, const RunInfo& info, const Section& section);

// The entry on what a million tokens cost, if the plan has a price.
void add_cost(Screen& screen, std::string_view label, const ReportPlan& plan, const Section& section);

void add_intervals(Screen& screen, const RunInfo& info, const Section& section);

// The entry on how fast one user's reply streams, if that was measured.
void add_per_user(Screen& screen, const metrics::Figures& figures);

// The entry on the rates for each GPU, if the plan says how many there are.
void add_per_gpu(Screen& screen, const ReportPlan& plan, const metrics::Figures& figures);

// A line for each stage, if the plan has `until_precise`.
void add_precision(Screen& screen, const RunInfo& info, const std::vector<Section>& stages);

void add_targets(Screen& screen, std::span<const metrics::TargetResult> results);

}  // namespace inferometer::report
