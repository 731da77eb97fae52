#pragma once

#include <string>
#include <vector>

#include "datasets/row_json.hpp"
#include "model/request.hpp"
#include "sessions/tool_calls.hpp"

// Messages as spans record them: in OpenAI's form, in OpenTelemetry's parts, or in Anthropic's blocks.
// Reading throws BadRow.
namespace inferometer::workload {

struct RecordedMessage {
  std::string role;
  std::vector<std::string> texts;
  std::vector<wire::ToolCall> calls;
  std::string answers;  // The id of the call whose result it is.

  // The texts, then the calls, spelled for matching.
  std::vector<std::string> pieces() const;
  std::string flat_text() const;
  Message to_send() const;
};

// Several messages if it holds several tool results.
std::vector<RecordedMessage> read_recorded_message(const json::Value& message);

// Anything else than text, as a tool's result may be, becomes JSON.
std::string text_in(const json::Value& value);

}  // namespace inferometer::workload
