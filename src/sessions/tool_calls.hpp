#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/plan/sessions.hpp"
#include "model/request.hpp"
#include "sessions/graph.hpp"
#include "wire/api.hpp"

namespace inferometer::workload {

// Those of a message in the spelling of OpenAI's chat.
std::vector<wire::ToolCall> tool_calls_of(const Message& message);

// The value of a message's "tool_calls".
std::string tool_calls_json(std::span<const wire::ToolCall> calls);

// Sets the tool choice and the limits of a turn that offers tools, and whose reply is to make so many calls.
// `first_name` is empty if the first one's tool is not among those offered.
void expect_tool_calls(std::size_t calls, const std::string& first_name, const RecordedSessionsPlan& plan,
                       TurnContent& content);

bool have_valid_arguments(std::span<const wire::ToolCall> calls);

// Gives the `tool` messages at the front of `following`, which answer `recorded`, the ids of live calls to
// the same functions. If one has no such call, it changes nothing and returns false.
bool answer_live_calls(std::span<const wire::ToolCall> recorded, std::span<const wire::ToolCall> live,
                       std::span<Message> following);

}  // namespace inferometer::workload
