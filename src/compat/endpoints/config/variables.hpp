#pragma once

#include <functional>
#include <optional>
#include <string>

#include "config/findings.hpp"
#include "config/node.hpp"

namespace inferometer::compat::endpoints {

using config::Findings, config::Node;

// The value of an environment variable. Absent if it is not set.
using Variables = std::function<std::optional<std::string>(const std::string& name)>;

// Replaces `$V`, `${V}` and `${V:-default}` in every string under `node`, and `$$` with `$`. What a variable
// holds is not expanded again. Any other `$` stays.
void expand_variables(Node& node, const Variables& variables, Findings& findings);

// Makes every string one that expands to what it is now.
void escape_variables(Node& node);

}  // namespace inferometer::compat::endpoints
