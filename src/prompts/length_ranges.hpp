#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/distribution.hpp"

namespace inferometer::workload {

constexpr std::int64_t default_output_tokens =
    256;  // For a row of a dataset or a trace that gives no length.

// "512", or "10-1024".
std::string describe_range(const Distribution& lengths);

// A dataset's rows have their own lengths. A distribution replaces those if it is fixed, and else filters
// them.
bool is_fixed(const std::optional<Distribution>& lengths);
bool passes(const std::optional<Distribution>& filter, std::int64_t length);

}  // namespace inferometer::workload
