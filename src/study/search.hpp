#pragma once

#include <optional>

#include "run/run.hpp"

namespace inferometer::study {

struct SearchSettings {
  std::optional<double> min, max, resolution;
};

// The plan that `search` runs. Throws Error if it cannot be searched.
Plan plan_of_search(Plan plan, const SearchSettings& settings);

// A run whose stages close in on the highest load that meets every target, from the plan's first stage on.
run::Outcome search(Plan plan, const SearchSettings& settings, run::Observer& observer,
                    const std::stop_token& stop);

}  // namespace inferometer::study
