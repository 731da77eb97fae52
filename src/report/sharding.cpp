#include "report/sharding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace inferometer::report {

std::string describe_shards(const Sharding& sharding) {
  std::set<std::string_view> hosts;
  std::size_t joined = 0;
  Duration offset{};
  Duration error{};
  for (const ShardInfo& shard : sharding.shards) {
    if (!shard.joined) continue;
    ++joined;
    hosts.insert(shard.host);
    offset = std::max(offset, std::chrono::abs(shard.clock_offset));
    error = std::max(error, shard.clock_error);
  }
  std::string text = std::to_string(joined);
  if (joined < sharding.shards.size()) text += fmt::format(" of {}", sharding.shards.size());
  text += " on " + count_of(hosts.size(), "host");
  if (joined < 2) return text;
  if (offset == 0s) return text + "; clocks agree within " + describe_duration(error);
  return fmt::format("{}; clocks up to {} apart, matched within {}", text, describe_duration(offset),
                     describe_duration(error));
}

}  // namespace inferometer::report
