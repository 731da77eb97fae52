#pragma once

#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "sim/server/http_settings.hpp"

namespace inferometer::cli {

// The simulator's flags for what replies say and how they go wrong. It must outlive `options.parse`.
class SimHttpFlags {
 public:
  explicit SimHttpFlags(Options& options);

  // After parsing. Throws UsageError.
  sim::HttpSettings settings(const std::string& model, const std::vector<std::string>& model_names) const;

 private:
  sim::HttpSettings settings_;
  std::vector<sim::Adapter> adapters_;
};

}  // namespace inferometer::cli
