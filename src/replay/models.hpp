#pragma once

#include <string>

#include "model/plan.hpp"

namespace inferometer::workload {

// Of the models that the server lists, the one that a request log's first rows ask for most: its tokenizer
// and context length suit the log best. Empty for other data, and if there is none.
std::string usual_logged_model(const DataPlan& data, const ServerPlan& server);

// What to ask for in place of a row's model; empty for the server's. Throws Error if the server lacks it, and
// the user has named no other.
std::string model_to_ask(const Plan& plan, const std::string& logged);

}  // namespace inferometer::workload
