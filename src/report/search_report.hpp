#pragma once

#include <string>
#include <string_view>

#include "metrics/search.hpp"
#include "model/run_info.hpp"
#include "report/layout.hpp"
#include "report/sections.hpp"

// For a run whose stages are the points of a search.
namespace inferometer::report {

constexpr std::string_view search_file = "search.json";

metrics::Point point_of(const RunInfo& info, const Section& stage);

// One line, for the log.
std::string describe_point(const RunInfo& info, const Section& stage);
std::string announce_confirmation(const RunInfo& info, double value);

// Sets `sections.search`. The summary takes the search's status, and the best point's validity: the other
// points were meant to go too far.
void conclude_search(const RunInfo& info, RunSections& sections);

// These three need `sections.search`.
std::string search_answer(const RunInfo& info, const RunSections& sections);
std::string search_json(const RunInfo& info, const RunSections& sections);
void add_search(Screen& screen, const RunInfo& info, const RunSections& sections);

}  // namespace inferometer::report
