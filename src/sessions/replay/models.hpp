#pragma once

#include <set>
#include <string>

#include "model/plan.hpp"

namespace inferometer::workload {

// Where a call that was recorded for this model goes. Empty: to the server's.
std::string served_model(const RecordedSessionsPlan& plan, const std::string& recorded);

// All that calls may go to, besides the server's.
std::set<std::string> replay_models(const Plan& plan);

}  // namespace inferometer::workload
