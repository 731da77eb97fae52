#pragma once

#include <string>

#include "config/findings.hpp"
#include "config/node.hpp"

namespace inferometer::config::endpoints {

// The block that the text `[perf:|acc:]PATH[,dotted.key=value]...` stands for.
Node read_dataset_argument(const Node& argument, Findings& findings);

// Sets a dotted key to a value that was typed on a command line, as YAML would read it without quotes.
void put_typed(Node& block, std::string_view dotted, std::string value, const Origin& origin);

}  // namespace inferometer::config::endpoints
