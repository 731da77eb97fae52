#pragma once

#include "cli/config_arguments.hpp"

namespace inferometer::cli {

// Resolves what the config leaves to the server and the hub, runs the load and writes the reports.
// Returns the exit code.
int run_benchmark(const RunConfig& config);

// The same, together with other processes.
int run_shard(const RunConfig& config, Shard shard);

}  // namespace inferometer::cli
