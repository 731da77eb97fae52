#pragma once

#include <cstddef>
#include <string_view>

#include "config/findings.hpp"
#include "config/node.hpp"

namespace inferometer::config {

constexpr std::size_t max_config_bytes = std::size_t{4} << 20U;

// Reads one YAML 1.1 or JSON document, with aliases and `<<` expanded. An empty one is null. Throws an
// Error if it is malformed or past a limit.
Node read_yaml(std::string_view bytes, const Origin& source, Findings& findings);

}  // namespace inferometer::config
