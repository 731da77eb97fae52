#pragma once

#include "cli/commands.hpp"

namespace inferometer::cli {

// Adds --config, a YAML file whose keys are the other flags' names.
void add_config_file(Options& options);

}  // namespace inferometer::cli
