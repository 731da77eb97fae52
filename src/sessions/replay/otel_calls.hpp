#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/plan/sessions.hpp"
#include "sessions/replay/otel_messages.hpp"
#include "sessions/replay/otel_spans.hpp"
#include "sessions/replay/outline.hpp"

namespace inferometer::workload {

// Each call repeats the history, so messages and tool lists are kept once.
struct OtelSession {
  struct Call {
    RecordedMessage output;
    TurnContent request;  // Without messages and tools.
    std::optional<std::uint32_t> tools;
  };

  SessionOutline outline;
  std::vector<Call> calls;
  std::vector<RecordedMessage> messages;
  std::vector<std::string> tool_lists;  // As JSON to send.
  std::uint64_t unread_tool_lists = 0;

  TurnContent content(std::uint32_t call, const Turn& turn) const;
};

// Of a span's start or end. Throws BadRow.
WallTime time_of(const json::Value& value, SpanLayout layout);
bool has_input(const json::Value& span, SpanLayout layout);

// `spans` are flat. Throws BadRow if they cannot be replayed.
OtelSession read_otel_session(const json::Value& spans, SpanLayout layout, const RecordedSessionsPlan& plan);

// Fills in the outline's causes and authors, from the outputs that later calls repeat.
void match_outputs(OtelSession& session);

// How many turns hold the output of a call that they wait for in so changed a form that no live reply can
// take its place.
std::uint64_t count_unsubstituted(const SessionOutline& outline, const std::vector<Turn>& turns);

// Recorded definitions in OpenAI's form, with the schemas that servers take. Empty if there are none.
std::string tools_to_send(const json::Value& definitions);
bool defines_tool(const json::Value& definitions, const std::string& name);

}  // namespace inferometer::workload
