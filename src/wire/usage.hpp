#pragma once

#include "wire/api.hpp"

namespace inferometer::wire {

// An event's usage object, wherever providers put it. Absent if it has none.
json::View usage_in(const json::View& json);

// Reads usage in OpenAI's two spellings and their variants, so that the prompt's count holds the cached
// tokens and the completion's holds the reasoning.
void read_usage(const json::View& usage, Event& event);

}  // namespace inferometer::wire
