#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "prompts/ticket.hpp"

namespace inferometer::workload {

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
