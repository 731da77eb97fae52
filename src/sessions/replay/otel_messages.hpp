#pragma once

#include <string>
#include <vector>

#include "datasets/json_value.hpp"
#include "model/request.hpp"

// Messages as spans record them: in OpenAI's form, in OpenTelemetry's parts, or in Anthropic's blocks.
// Reading throws BadRow.
namespace inferometer::workload {

struct RecordedToolCall {
  std::string id, name, arguments;
};

struct RecordedMessage {
  std::string role;
  std::vector<std::string> texts;
  std::vector<RecordedToolCall> calls;
  std::string answers;  // The id of the call whose result it is.

  // The texts, then the calls, spelled for matching.
  std::vector<std::string> pieces() const;
  std::string flat_text() const;
  Message to_send() const;
};

// Several messages if it holds several tool results.
std::vector<RecordedMessage> read_recorded_message(const JsonValue& message);

// Anything else than text, as a tool's result may be, becomes JSON.
std::string text_in(const JsonValue& value);

}  // namespace inferometer::workload
