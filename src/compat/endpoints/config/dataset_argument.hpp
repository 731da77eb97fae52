#pragma once

#include <string>

#include "compat/endpoints/config/config.hpp"

namespace inferometer::compat::endpoints {

// The block that the text `[perf:|acc:]PATH[,dotted.key=value]...` stands for.
Node read_dataset_argument(const Node& argument, Findings& findings);

// Sets a dotted key to a value that was typed on a command line, as YAML would read it without quotes.
void put_typed(Node& block, std::string_view dotted, std::string value, const Origin& origin);

}  // namespace inferometer::compat::endpoints
