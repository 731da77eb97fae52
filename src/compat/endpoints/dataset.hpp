#pragma once

#include "model/plan.hpp"

namespace inferometer::compat::endpoints {

// Reads the rows of `data`, and decides how an API that takes one text gets those without token ids.
// Throws Error.
void load_rows(DataPlan& data, const Plan& plan, const AccuracyDataset* scored = nullptr);

// The same for each accuracy dataset.
void load_accuracy_rows(Plan& plan);

}  // namespace inferometer::compat::endpoints
