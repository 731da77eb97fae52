#pragma once

#include "model/plan/load.hpp"
#include "model/sharding.hpp"
#include "records/codec.hpp"

// Private to this folder.
namespace inferometer::records {

void describe(auto& io, Stored<Shard> auto& shard) {
  io.required("rank", shard.rank);
  io.required("count", shard.count);
  if (shard.rank >= shard.count || shard.count > max_shards)
    throw Error{fmt::format(R"("rank" must be below "count", which is at most {})", max_shards)};
}

void describe(auto& io, Stored<ShardInfo> auto& shard) {
  io.required("joined", shard.joined);
  if (shard.joined) {
    io.optional("host", shard.host);
    io.required("clock_offset_ns", shard.clock_offset);
    io.required("clock_error_ns", shard.clock_error);
  }
  io.optional("lost_in_stage", shard.lost_in);
}

void describe(auto& io, Stored<Sharding> auto& sharding) {
  io.required("run", sharding.run);
  io.required("shards", sharding.shards);
}

}  // namespace inferometer::records
