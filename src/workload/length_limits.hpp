#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/plan/data.hpp"
#include "prompts/source.hpp"

namespace inferometer::workload {

constexpr std::int64_t max_prompt_tokens = 20'000'000;

// The lengths that can be made and that the server takes.
struct LengthLimits {
  std::optional<std::int64_t> shortest_prompt;  // As PromptSource::shortest.
  std::optional<std::int64_t> context;          // The server's, if known.
  std::int64_t added_tokens = 0;                // On top of a prompt's length: a chat template, or a salt.
  Overflow overflow = Overflow::error;
  bool streams = false;        // The items are rows of a dataset, and go on from stage to stage.
  bool generates = true;       // False for embeddings, whose output length is 0 whatever the data says.
  bool has_own_times = false;  // Each item is a row of the replayed trace, so no other can take its place.
  std::int64_t least_reply_room = 0;  // As in the server's row.

  bool fits(std::int64_t tokens) const { return !context || tokens + added_tokens <= *context; }
  bool fits(Lengths lengths) const {
    return fits(lengths.input + (generates ? std::max(lengths.output, least_reply_room) : 0));
  }

  // What `overflow` makes of a request. Absent: it is skipped.
  std::optional<Lengths> apply(Lengths lengths) const;
  // The nearest lengths that can be made.
  Lengths possible(Lengths lengths) const;
};

struct LengthCheck {
  std::vector<std::uint64_t> skipped;  // By stage.
  std::string summary;                 // Such as "3 skipped as too long"; empty if all fit.
};

// How many requests each stage takes; absent if that is not known.
using StageCounts = std::vector<std::optional<std::uint64_t>>;

// Finds the requests that cannot be made or cannot fit. Throws Error, or warns if `overflow` deals with them.
LengthCheck check_lengths(const LengthLimits& limits, const ItemSource& items, const StageCounts& counts);

}  // namespace inferometer::workload
