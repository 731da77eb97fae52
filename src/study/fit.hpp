#pragma once

#include <string>
#include <vector>

#include "sim/model/fit/fit.hpp"

namespace inferometer::study {

struct FitSettings {
  std::string folder, out;
  std::vector<std::string> held_out;
  sim::KnownLimits known;
};

struct Fitted {
  std::string account;     // For the console.
  double worst_error = 0;  // On the stages held out.
};

// Fits a profile to a run's records, and writes it. Throws Error.
Fitted fit_profile(const FitSettings& given, bool colour);

}  // namespace inferometer::study
