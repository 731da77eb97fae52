#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace inferometer::report {

// What the charts take from one stage's report. Latencies are means, in milliseconds.
struct StagePoint {
  std::optional<double> rate, concurrency;  // One of these two.
  std::optional<double> ttft, ntpot, itl;
  std::optional<double> input_tokens, output_tokens, total_tokens;  // A second.
  std::optional<double> goodput_percentage, request_goodput;
};

// Reads a stage file of ours, or of any release of inference-perf. Throws an Error that names no file.
StagePoint parse_stage_point(std::string_view bytes);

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
