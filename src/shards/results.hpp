#pragma once

#include <span>
#include <vector>

#include "model/run_info.hpp"
#include "model/sharding.hpp"

namespace inferometer::shards {

// By rank: the results of the stages whose records a shard has left in full.
using ShardResults = std::span<const std::vector<StageResult>>;

// Notes for each shard the first stage that lacks any of its part. `stages_begun` have records or results.
void mark_lost(Sharding& sharding, ShardResults results, std::uint32_t stages_begun);

// Of each stage that any shard saw to its end. Peaks are added up, which is the most that they can have been.
std::vector<StageResult> join_results(const Sharding& sharding, ShardResults results);

}  // namespace inferometer::shards
