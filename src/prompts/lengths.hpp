#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "base/distribution.hpp"
#include "inferometer/tokenizer.hpp"
#include "prompts/ticket.hpp"

namespace inferometer::workload {

// For a row of a dataset or a trace that gives no length.
constexpr std::int64_t default_output_tokens = 256;

inline std::int64_t count_tokens(const Tokenizer& tokenizer, std::string_view text,
                                 SpecialTokens special = SpecialTokens::omit) {
  return static_cast<std::int64_t>(tokenizer.count(text, special));
}

// "512", or "10-1024".
inline std::string describe_range(const Distribution& lengths) {
  const std::string least = std::to_string(smallest(lengths));
  return smallest(lengths) == largest(lengths) ? least : least + '-' + std::to_string(largest(lengths));
}

// A dataset's rows have their own lengths. A distribution replaces those if it is fixed, and else filters
// them.
inline bool is_fixed(const std::optional<Distribution>& lengths) {
  return lengths && lengths->type == Distribution::Type::fixed;
}

inline bool passes(const std::optional<Distribution>& filter, std::int64_t length) {
  return !filter || is_fixed(filter) || (length >= filter->min && length <= filter->max);
}

// What a set of requests stays within. Often this shows that all can be sent, without a look at each.
struct LengthBounds {
  Lengths least{std::numeric_limits<std::int64_t>::max(), std::numeric_limits<std::int64_t>::max()};
  Lengths most;
  std::int64_t most_in_all = 0;  // Of input and output together.

  void include(Lengths lengths) {
    least = {std::min(least.input, lengths.input), std::min(least.output, lengths.output)};
    most = {std::max(most.input, lengths.input), std::max(most.output, lengths.output)};
    most_in_all = std::max(most_in_all, lengths.input + lengths.output);
  }
};

}  // namespace inferometer::workload
