#pragma once

#include "model/plan.hpp"

namespace inferometer::run {

// Fills in the model's name and context length from the server, where the config leaves them out.
// Throws Error if no request could succeed; a server that merely lists no models is no obstacle.
void discover_model(Plan& plan);

}  // namespace inferometer::run
