#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/run_info.hpp"
#include "model/sharding.hpp"

namespace inferometer::shards {

// By rank: the results of the stages whose records a shard has left in full.
using ShardResults = std::span<const std::vector<StageResult>>;

// Notes the stage for each shard that it lacks any of, unless that was lost before.
void mark_lost(Sharding& sharding, ShardResults results, std::uint32_t stage);

// Absent unless a shard saw the stage to its end. Peaks are added up, which is the most that they can have
// been.
std::optional<StageResult> join_results(const Sharding& sharding, ShardResults results, std::uint32_t stage);

}  // namespace inferometer::shards
