#pragma once

#include "model/plan.hpp"
#include "model/plan/fleet.hpp"
#include "sim/model/profile.hpp"

namespace inferometer::run {

// Puts the plan's fleet in the place of its server, and leaves out, with a note, what only a real one has.
// Throws Error for what no profile can predict.
void assume_fleet(Plan& plan, const sim::Profile& profile);

// With the price of all its replicas.
void set_fleet(Plan& plan, const FleetPlan& fleet);

}  // namespace inferometer::run
