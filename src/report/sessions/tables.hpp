#pragma once

#include <cstddef>
#include <string>

#include "report/layout.hpp"
#include "report/sessions/tally.hpp"

namespace inferometer::report {

// How the sessions and their turns ended, the cache's hit rate, and what became of histories.
void add_session_outcomes(Screen& screen, const SessionSection& summary);

// The distributions over sessions, and a line for each stage if there are several.
void add_session_tables(Screen& screen, const SessionSections& sections);

void add_turn_table(Screen& screen, const metrics::TurnBreakdown& turns);
// A table for each label, with its `max_rows` most frequent values.
void add_label_tables(Screen& screen, const metrics::TurnBreakdown& turns, std::size_t name_width = 20,
                      std::size_t max_rows = 10);

// Whether those tables mark a percentile as thin.
bool has_thin_sessions(const SessionSections& sections);

// "3" or "5-8".
std::string turn_name(const metrics::TurnRange& range);

}  // namespace inferometer::report
