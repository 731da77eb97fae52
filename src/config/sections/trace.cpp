#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {

Setting trace_block(std::string_view help) {
  std::vector<Setting> keys{
      text("file", "The trace file.").required(),
      choice("format", "Unset: detected.", {"AzurePublicDataset"}),
      seconds("start", "Skips this much trace time, counted from the first row.").defaults_to("0"),
      seconds("duration", "Takes this much trace time. Unset: to the end.").above(0),
  };
  return block("trace", help, std::move(keys));
}

Setting timed_trace_block() {
  Setting trace = trace_block("The trace whose times are replayed.");
  trace.children.push_back(
      number("speed", "Replays this many times faster.").at_least(0.001).at_most(1e9).defaults_to("1"));
  return trace;
}

std::optional<TracePlan> read_trace(const Node& trace, Findings& findings) {
  if (!trace.is_set()) return std::nullopt;
  if (trace["file"].text.empty()) findings.refuse(trace["file"], "is empty");
  return TracePlan{.file = trace["file"].text,
                   .format = trace["format"].text,
                   .speed = trace["speed"].optional_number().value_or(1),
                   .start = trace["start"].seconds(),
                   .duration = trace["duration"].optional_seconds()};
}

}  // namespace inferometer::config
