#pragma once

#include <string>

#include "config/node.hpp"

// Both take a checked tree.
namespace inferometer::config {

// A map in block style, which any YAML 1.1 or 1.2 reader takes to the same values.
std::string to_yaml(const Node& map);

std::string to_json(const Node& node);

}  // namespace inferometer::config
