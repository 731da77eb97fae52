#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "metrics/validity.hpp"

namespace inferometer::metrics {

constexpr std::string_view records_missing_code = "records_missing";
constexpr std::string_view cut_short_code = "cut_short";
constexpr std::string_view few_samples_code = "few_samples";

using Finding = std::optional<Reason>;  // Without its code.

struct Check {
  std::string_view code;
  Finding (*run)(const StageEvidence&);
};

// Causes come before their effects.
std::span<const Check> validity_checks();

}  // namespace inferometer::metrics
