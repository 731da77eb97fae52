#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "sessions/replay/otel_calls.hpp"
#include "sessions/replay/weka_trace.hpp"

namespace inferometer::workload {
namespace {

void check(const SessionOutline& outline) {
  const std::vector<Turn> turns = link_calls(outline, 1s);
  for (std::uint32_t index = 0; index < turns.size(); ++index) {
    const Turn& turn = turns[index];
    std::size_t messages = 0;
    for (const Segment& segment : turn.segments) {
      messages += segment.count;
      if (segment.kind != Segment::Kind::own && segment.from >= index) std::abort();
    }
    if (messages != outline.calls[index].messages.size() || turn.wait < 0s) std::abort();
    if (std::ranges::any_of(turn.after, [&](std::uint32_t before) { return before >= index; })) std::abort();
  }
}

void read_as_otel(std::string_view json) {
  json::Value record = parse_json(json);
  const bool is_standard = holds_standard_spans(record);
  if (is_standard) record.children = {{json::Value::Kind::list, "spans", "", flatten_standard_spans(record)}};
  unpack_spans(record);
  add_summary(record, "t.json");
  OtelSession session =
      read_otel_session(record["spans"], is_standard ? SpanLayout::standard : SpanLayout::flat, {});
  match_outputs(session);
  check(session.outline);
}

}  // namespace
}  // namespace inferometer::workload

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer::workload;
  const std::string_view json{reinterpret_cast<const char*>(data), size};
  try {
    if (json.find("block_size") == std::string_view::npos) {
      read_as_otel(json);
    } else {
      const WekaTrace trace = read_weka_trace(json, 4);
      weka_record(json, trace, true);
      check(plan_weka_session(trace, {.idle_gap_cap = std::chrono::seconds{1}}).outline);
    }
  } catch (const BadRow&) {
    return 0;
  }
  return 0;
}
