#pragma once

#include <string>

#include "model/run_info.hpp"
#include "report/layout.hpp"
#include "report/sections.hpp"

// The first line of a run's screen and of its page.
namespace inferometer::report {

struct Headline {
  std::string text;
  Screen::Style style = Screen::Style::plain;
};

// Whether its results can be trusted, and whether it met its targets and minimum scores.
Headline verdict_of(const RunInfo& info, const RunSections& sections);

// The same; or for a search, its answer.
Headline headline_of(const RunInfo& info, const RunSections& sections);

}  // namespace inferometer::report
