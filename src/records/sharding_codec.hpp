#pragma once

#include <memory>

#include "model/plan/load.hpp"
#include "model/sharding.hpp"
#include "records/codec.hpp"

// Private to this folder.
namespace inferometer::records {

template <class Io>
void describe(Io& io, Subject<Io, Shard> shard) {
  io.required("rank", shard.rank);
  io.required("count", shard.count);
  if (shard.rank >= shard.count || shard.count > max_shards)
    throw Error{fmt::format(R"("rank" must be below "count", which is at most {})", max_shards)};
}

template <class Io>
void describe(Io& io, Subject<Io, ShardInfo> shard) {
  io.required("joined", shard.joined);
  if (shard.joined) {
    io.optional("host", shard.host);
    io.required("clock_offset_ns", shard.clock_offset);
    io.required("clock_error_ns", shard.clock_error);
  }
  io.optional("lost_in_stage", shard.lost_in);
}

template <class Io>
void describe(Io& io, Subject<Io, Sharding> sharding) {
  io.required("run", sharding.run);
  io.required("shards", sharding.shards);
}

inline void describe_sharding(Encoder& io, const std::shared_ptr<const Sharding>& sharding) {
  if (sharding) io.required("sharding", *sharding);
}

inline void describe_sharding(Decoder& io, std::shared_ptr<const Sharding>& sharding) {
  if (Sharding read; io.optional("sharding", read)) sharding = std::make_shared<Sharding>(std::move(read));
}

}  // namespace inferometer::records
