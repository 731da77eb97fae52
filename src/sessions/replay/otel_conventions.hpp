#pragma once

#include "datasets/json_value.hpp"

namespace inferometer::workload {

// Gives a span the GenAI conventions' attributes, where it has only those of OpenInference, OpenLLMetry or
// Vercel's AI SDK. Messages that were spread over numbered attributes become a list, with a null for any gap.
// `events` holds the attributes of each of the span's events, under its name.
void add_genai_attributes(JsonValue& attributes, const JsonValue& events);

}  // namespace inferometer::workload
