#pragma once

#include <functional>
#include <stop_token>

#include "model/plan.hpp"

namespace inferometer::run {

// Returns once none of the plan's servers is still loading, or at once without `server.wait`. Throws Error if
// that time passes first, or lets `while_waiting` throw one.
void await_servers(const Plan& plan, const std::stop_token& stop,
                   const std::function<void()>& while_waiting = {});

// Whether all of them would take requests now.
bool servers_are_ready(const Plan& plan);

}  // namespace inferometer::run
