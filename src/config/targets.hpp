#pragma once

#include <optional>
#include <string>

#include "expr/target.hpp"
#include "model/plan.hpp"

namespace inferometer::config {

// The setting without which a run cannot measure the figure, if the plan lacks one.
std::optional<std::string> setting_needed_for(const expr::Figure& figure, const Plan& plan);

}  // namespace inferometer::config
