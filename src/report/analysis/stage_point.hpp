#pragma once

#include <optional>
#include <string_view>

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

}  // namespace inferometer::report
