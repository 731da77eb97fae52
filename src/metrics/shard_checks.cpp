#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "metrics/validity_checks.hpp"
#include "model/sharding.hpp"

namespace inferometer::metrics {
namespace {

std::string describe_loss(const RunInfo& info, const ShardInfo& shard) {
  if (!shard.joined) return "never started";
  if (shard.lost_in >= info.load.stages.size())
    return fmt::format("(on {}) did not finish the accuracy phases", shard.host);
  return fmt::format("(on {}) did not finish stage {}", shard.host, *shard.lost_in);
}

Finding missing_shards(const RunInfo& info, std::uint32_t stage) {
  if (!info.sharding) return std::nullopt;
  const std::vector<ShardInfo>& shards = info.sharding->shards;
  std::string names;
  for (std::size_t rank = 0; rank < shards.size(); ++rank) {
    const ShardInfo& shard = shards[rank];
    if (!shard.lost_in || shard.lost_in > stage) continue;
    names += fmt::format("{}shard {} {}", names.empty() ? "" : "; ", rank, describe_loss(info, shard));
  }
  if (names.empty()) return std::nullopt;
  return Reason{Verdict::invalid,
                fmt::format("Of {}, {}. The results lack that part of the load, and may look too good. Find "
                            "the cause in its log, and run again.",
                            count_of(shards.size(), "shard"), names)};
}

}  // namespace

void name_lost_shards(const RunInfo& info, Validity& run) {
  Finding missing = missing_shards(info, static_cast<std::uint32_t>(info.load.stages.size()));
  if (!missing) return;
  missing->code = shard_missing_code;
  std::erase_if(run.reasons, [](const Reason& reason) { return reason.code == shard_missing_code; });
  run.reasons.insert(run.reasons.begin(), *missing);
}

Finding shard_missing(const StageEvidence& stage) {
  if (!stage.info.sharding) return std::nullopt;
  // A stage's plan is one of the run's.
  return missing_shards(stage.info, static_cast<std::uint32_t>(&stage.plan - stage.info.load.stages.data()));
}

Finding one_shard(const StageEvidence& stage) {
  const std::optional<Shard>& shard = stage.info.load.shard;
  if (!shard || shard->count == 1) return std::nullopt;
  return Reason{
      Verdict::warning,
      fmt::format("These are only the requests of shard {}, which is one of {}, so counts and rates "
                  "are a part of the run's. Use the merged reports.",
                  shard->rank, shard->count)};
}

Finding clocks_differ(const StageEvidence& stage) {
  if (!stage.info.sharding || stage.info.load.shard || !stage.result) return std::nullopt;
  Duration error{};
  for (const ShardInfo& shard : stage.info.sharding->shards) {
    if (shard.clock_offset != 0s) error = std::max(error, shard.clock_error);
  }
  if (error <= (stage.result->end - stage.result->start) / 20) return std::nullopt;
  return Reason{Verdict::warning,
                fmt::format("The shards' clocks differ, and could be matched only to within {}, which blurs "
                            "the rates of so short a stage. Set the clocks with NTP, or run for longer.",
                            describe_duration(error))};
}

}  // namespace inferometer::metrics
