#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {
namespace {

Setting trace_columns_block() {
  std::vector<Setting> keys{
      text("timestamp", "The column of arrival times."),
      text("input_length", "The column of prompt lengths in tokens."),
      text("output_length", "The column of reply lengths in tokens."),
      text("hash_ids", "The column that lists each prompt's blocks."),
      text("images", "The column that counts each request's images."),
      text("route", "In a request log, the column of paths."),
      text("model", "In a request log, the column of models."),
      text("tenant", "In a request log, the column of tenants."),
      text("body", "In a request log, the column of request bodies."),
  };
  return block("columns", "The file's own column names. Unset ones are found by their usual names.",
               std::move(keys))
      .closed()
      .shaped("columns");
}

}  // namespace

Setting trace_block(std::string_view help) {
  std::vector<Setting> keys{
      text("file", "The trace file.").required(),
      choice("format", "Unset: detected.", {"AzurePublicDataset", "Mooncake", "BurstGPT", "generic"}),
      trace_columns_block(),
      choice("time_unit", "Of times that are numbers. Unset: detected.", {"s", "ms", "us", "ns"}),
      integer("block_size", "The tokens that a hash id stands for. Unset: detected.").within(1, 1e7),
      seconds("start", "Skips this much trace time, counted from the first row.").defaults_to("0"),
      seconds("duration", "Takes this much trace time. Unset: to the end.").above(0),
  };
  return block("trace", help, std::move(keys));
}

Setting timed_trace_block() {
  Setting trace = trace_block("The trace whose times are replayed.");
  trace.children.push_back(
      number("speed", "Replays this many times faster.").within(0.001, 1e9).defaults_to("1"));
  return trace;
}

std::optional<TracePlan> read_trace(const Node& trace, Findings& findings) {
  if (!trace.is_set()) return std::nullopt;
  if (trace["file"].text.empty()) findings.refuse(trace["file"], "is empty");
  TracePlan plan;
  plan.file = trace["file"].text;
  plan.format = trace["format"].text;
  plan.speed = trace["speed"].optional_number().value_or(1);
  plan.start = trace["start"].seconds();
  plan.duration = trace["duration"].optional_seconds();
  const Node& columns = trace["columns"];
  plan.columns = {columns["timestamp"].text, columns["input_length"].text, columns["output_length"].text,
                  columns["hash_ids"].text,  columns["images"].text,       columns["route"].text,
                  columns["model"].text,     columns["tenant"].text,       columns["body"].text};
  if (trace["time_unit"].is_set()) plan.time_unit = parse_duration("1" + trace["time_unit"].text);
  plan.block_size = trace["block_size"].optional_integer();
  const bool is_replayed = trace["speed"].is_set();
  plan.uses_times = is_replayed || plan.start > 0s || plan.duration;
  return plan;
}

}  // namespace inferometer::config
