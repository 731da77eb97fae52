#pragma once

#include <string_view>

#include "metrics/validity_checks.hpp"

namespace inferometer::metrics {

constexpr std::string_view shard_missing_code = "shard_missing";

// Makes a run's verdict name every lost shard, also one that no stage with records lacks.
void name_lost_shards(const RunInfo& info, Validity& run);

Finding shard_missing(const StageEvidence& stage);
Finding one_shard(const StageEvidence& stage);
Finding clocks_differ(const StageEvidence& stage);

}  // namespace inferometer::metrics
