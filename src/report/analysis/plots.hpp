#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/analysis/stage_point.hpp"

namespace inferometer::report {

// The stages of one run.
using PlotLine = std::vector<StagePoint>;

struct Plot {
  std::string_view file;
  std::string script;  // For gnuplot, which writes the PNG to standard output. It holds no text of a user's.
};

// inference-perf's charts, without the panels and charts that would be empty. With `legend`, the lines are
// named "Report 1", "Report 2" and so on.
std::vector<Plot> plots_of(std::span<const PlotLine> lines, bool legend);

}  // namespace inferometer::report
