#pragma once

#include <cstdint>

#include "prompts/source.hpp"

// Items for the data types that make up their text.
namespace inferometer::workload {

// From the plan's distributions. Without one, the input is 0 and the output inference-perf's 30.
ItemSource drawn_lengths(const Plan& plan);

// From `inputs.trace`. A row that is too short to send is raised to `shortest_prompt` in and 1 out, with a
// warning.
ItemSource traced_lengths(const DataInputs& inputs, std::int64_t shortest_prompt);

// Whether `inputs.trace` has images, and the requests can carry them.
bool sends_traced_images(const DataInputs& inputs);

}  // namespace inferometer::workload
