#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "wire/api.hpp"

// OpenAI's completions and chat completions, with what other servers add to them, and its usage.
namespace inferometer::wire {

// From this many bytes on, an event's text may be all the text before it again.
constexpr std::size_t shortest_repeat = 16;

// The JSON of a chat's `messages`.
std::string messages_json(std::span<const Message> messages);

void read_openai_event(const json::View& json, Event& event);

// An event's usage object, wherever providers put it. Absent if it has none.
json::View usage_in(const json::View& json);

// Reads usage in OpenAI's two spellings and their variants, so that the prompt's count holds the cached
// tokens and the completion's holds the reasoning.
void read_usage(const json::View& usage, Event& event);

}  // namespace inferometer::wire
