#pragma once

#include <optional>
#include <string_view>

#include "cli/options.hpp"
#include "config/endpoints/config.hpp"

namespace inferometer::cli::endpoints {

bool asks_for_help(const Arguments& arguments);

// Reads the flags and logs warnings. With a `type`, flags are all there is; without, they must name a file.
// Throws Error.
config::endpoints::Config load_config(const Arguments& arguments, std::optional<std::string_view> type,
                                      bool needs_datasets = true);

}  // namespace inferometer::cli::endpoints
