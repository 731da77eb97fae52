#pragma once

#include <cstdint>
#include <vector>

#include "model/plan/load.hpp"
#include "report/layout.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// For a terminal, names are shortened.
enum class Medium : std::uint8_t { terminal, page };

// The distributions of times, speeds and lengths: all in one table, or the first or the last by itself.
void add_distribution_table(Screen& screen, const metrics::Figures& figures);
void add_latency_table(Screen& screen, const metrics::Figures& figures, bool of_several_stages);
void add_length_table(Screen& screen, const metrics::Figures& figures);

// Names the stages that were too short for a sustained rate, if others were not.
void add_short_note(Screen& screen, std::string_view noun, std::span<const Section> stages);

// A line for each stage.
void add_stage_table(Screen& screen, const LoadPlan& load, const std::vector<Section>& stages);

// For each grouping, a line for each of its parts.
void add_part_tables(Screen& screen, const RunInfo& info, const std::vector<Section>& parts,
                     Medium medium = Medium::terminal);

// Explains the mark on percentiles with too few samples, if the tables have one.
void add_thin_note(Screen& screen, const RunSections& sections);

}  // namespace inferometer::report
