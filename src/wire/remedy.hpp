#pragma once

#include <optional>
#include <string>

#include "model/plan.hpp"
#include "model/record.hpp"

namespace inferometer::wire {

// If the server refused a field of the body, a sentence naming the setting that removes or renames it.
std::optional<std::string> remedy_for(const RequestError& error, const Plan& plan);

}  // namespace inferometer::wire
