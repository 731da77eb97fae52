#pragma once

#include "cli/commands.hpp"

namespace inferometer::cli {

// Adds the flags of llm-d-inference-sim for what we do not simulate. Each is refused by name, unless its
// value asks for nothing.
void add_refused_flags(Options& options);

}  // namespace inferometer::cli
