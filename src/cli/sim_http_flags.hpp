#pragma once

#include <string>
#include <vector>

#include "cli/options.hpp"
#include "sim/http_settings.hpp"

namespace inferometer::cli {

// The simulator's flags for what replies say and how they go wrong. It must outlive `options.parse`.
class SimHttpFlags {
 public:
  explicit SimHttpFlags(Options& options);

  sim::HttpSettings settings() const;  // After parsing. Throws UsageError.

 private:
  sim::HttpSettings settings_;
  std::vector<std::string> faults_, failure_types_;
};

}  // namespace inferometer::cli
