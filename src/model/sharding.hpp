#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace inferometer {

constexpr std::uint32_t max_shards = 256;

struct ShardInfo {
  bool joined = false;  // If not, it sent nothing, and the rest is unknown.
  std::string host;
  Duration clock_offset{};  // By how much its clock was taken to be ahead of the run's.
  Duration clock_error{};   // The most by which that can be wrong.
  // Only in a merged run: the first stage of which its part is not all there.
  std::optional<std::uint32_t> lost_in;
};

// The processes that made a run together. All their records count from one anchor.
struct Sharding {
  std::uint64_t run = 0;          // Random, so that no other run has it.
  std::vector<ShardInfo> shards;  // By rank.
};

}  // namespace inferometer
