#pragma once

#include <span>
#include <string>

#include "wire/api.hpp"

// OpenAI's completions and chat completions, with what other servers add to them.
namespace inferometer::wire {

// The JSON of a chat's `messages`.
std::string messages_json(std::span<const Message> messages);

void read_openai_event(const json::View& json, Event& event);

}  // namespace inferometer::wire
