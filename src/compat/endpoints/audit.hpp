#pragma once

#include <functional>

#include "compat/endpoints/config/config.hpp"

namespace inferometer::compat::endpoints {

// Runs one benchmark, and returns its exit code.
using Runner = std::function<int(Config)>;

// Runs the benchmark, unless the audit is to be alone, and then the audit's two. Returns the exit code.
// `config` has its rows, and no counts yet. Throws Error if the audit does not fit the rows.
int run_with_audit(Config config, const Runner& run);

}  // namespace inferometer::compat::endpoints
