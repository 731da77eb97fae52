#pragma once

#include "cli/options.hpp"

namespace inferometer::cli {

// Adds --config, a YAML file whose keys are the other flags' names. It must be the first flag added.
void add_config_file(Options& options);

}  // namespace inferometer::cli
