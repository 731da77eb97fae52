#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "report/size_report.hpp"
#include "run/run.hpp"

namespace inferometer::study {

struct SizeSettings {
  std::vector<std::string> profiles;  // Empty: the plan's.
  std::vector<double> prices;         // Of a replica for an hour: none, one for all, or one for each.
  std::int64_t max_replicas = 1024;
};

// Finds the fewest replicas of each profile that meet the plan's targets. It saves the prediction for the
// cheapest of those as a run, with size.json, and gives `present` the answer.
run::Outcome size_fleet(const Plan& plan, const SizeSettings& settings,
                        const std::function<void(const report::Sizing&)>& present,
                        const std::stop_token& stop);

}  // namespace inferometer::study
