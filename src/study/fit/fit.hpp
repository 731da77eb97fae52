#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/model/fit/fit.hpp"
#include "study/fit/measurements.hpp"

namespace inferometer::study {

constexpr std::string_view profile_file = "profile.yaml";

struct FitSettings {
  std::string out;
  std::optional<std::string> series;
  std::vector<std::string> held_out;  // By number.
  sim::KnownLimits known;
  std::optional<std::int64_t> max_model_len;
};

// What is already known comes first.
void fill_in_limits(const remote::EngineLimits& shown, sim::KnownLimits& known);

// Throws Error if a file other than a profile is there.
void refuse_to_overwrite(const std::string& out);

// These fit a profile, write it, and return the account for the console. An earlier profile there is
// moved aside. They throw Error.
std::string fit_profile(std::vector<Measurement> measured, const FitSettings& given, bool colour);
// Without `out`, it goes beside the first of the `paths`.
std::string fit_files(const std::vector<std::string>& paths, FitSettings given, bool colour);

}  // namespace inferometer::study
