#include "shards/results.hpp"

#include <algorithm>

namespace inferometer::shards {
namespace {

// A signal to all shards, or one's word to stop, reaches them within this.
constexpr Duration same_stop = 3s;

const StageResult* result_of(const std::vector<StageResult>& results, std::uint32_t stage) {
  const auto found = std::ranges::find(results, stage, &StageResult::stage);
  return found == results.end() ? nullptr : &*found;
}

// Whether the others went on without it, so that the server got only part of the load.
bool stopped_alone(const StageResult& own, ShardResults results) {
  if (own.status != Status::interrupted) return false;
  bool went_on = false;
  for (const std::vector<StageResult>& shard : results) {
    const StageResult* other = result_of(shard, own.stage);
    if (!other) continue;
    if (other->status == Status::breaker_open) return false;
    went_on = went_on || other->end > own.end + (other->status == Status::interrupted ? same_stop : 0s);
  }
  return went_on;
}

void add(std::optional<std::int64_t>& sum, std::optional<std::int64_t> more) {
  if (more) sum = sum.value_or(0) + *more;
}

void add(StageResult& whole, const StageResult& part) {
  if (whole.status == Status::completed || part.status == Status::breaker_open) whole.status = part.status;
  whole.start = std::min(whole.start, part.start);
  whole.end = std::max(whole.end, part.end);
  whole.cpu += part.cpu;
  whole.threads += part.threads;
  whole.busiest_thread_cpu = std::max(whole.busiest_thread_cpu, part.busiest_thread_cpu);
  whole.io_backend = joined(whole.io_backend, part.io_backend);
  if (!whole.stop_reason) whole.stop_reason = part.stop_reason;
  if (!whole.cache) whole.cache = part.cache;  // The leader reads them for all.
  if (!whole.speculation) whole.speculation = part.speculation;
  add(whole.peak_in_flight, part.peak_in_flight);
  add(whole.peak_sessions, part.peak_sessions);
}

}  // namespace

void mark_lost(Sharding& sharding, ShardResults results, std::uint32_t stage) {
  for (std::size_t rank = 0; rank < sharding.shards.size(); ++rank) {
    std::optional<std::uint32_t>& lost_in = sharding.shards[rank].lost_in;
    const StageResult* own = result_of(results[rank], stage);
    if (!lost_in && (!own || stopped_alone(*own, results))) lost_in = stage;
  }
}

std::optional<StageResult> join_results(const Sharding& sharding, ShardResults results, std::uint32_t stage) {
  std::optional<StageResult> whole;
  for (const std::vector<StageResult>& shard : results) {
    const StageResult* part = result_of(shard, stage);
    if (part && whole) add(*whole, *part);
    if (part && !whole) whole = *part;
  }
  const auto is_missing = [&](const ShardInfo& shard) { return shard.lost_in && shard.lost_in <= stage; };
  if (whole && whole->status == Status::completed && std::ranges::any_of(sharding.shards, is_missing))
    whole->status = Status::interrupted;
  return whole;
}

}  // namespace inferometer::shards
