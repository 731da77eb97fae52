#pragma once

#include <string>

#include "model/plan/fleet.hpp"

namespace inferometer {

// What stood in for the servers of a predicted run.
struct Prediction {
  FleetPlan fleet;
  std::string profile_text;  // From which reports work out how far off it may be.
};

}  // namespace inferometer
