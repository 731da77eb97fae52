#include "prompts/length_ranges.hpp"

#include <fmt/core.h>

namespace inferometer::workload {

std::string describe_range(const Distribution& lengths) {
  if (smallest(lengths) == largest(lengths)) return std::to_string(smallest(lengths));
  return fmt::format("{}-{}", smallest(lengths), largest(lengths));
}

bool is_fixed(const std::optional<Distribution>& lengths) {
  return lengths && lengths->type == Distribution::Type::fixed;
}

bool passes(const std::optional<Distribution>& filter, std::int64_t length) {
  return !filter || is_fixed(filter) || (length >= filter->min && length <= filter->max);
}

}  // namespace inferometer::workload
