#pragma once

#include <stop_token>

#include "model/plan.hpp"

namespace inferometer::run {

// Returns once none of the plan's servers is still loading, or at once without `server.wait`. Throws Error if
// that time passes first.
void await_servers(const Plan& plan, const std::stop_token& stop);

}  // namespace inferometer::run
