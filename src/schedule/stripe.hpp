#pragma once

#include <cstdint>
#include <optional>

#include "model/plan/load.hpp"

namespace inferometer::schedule {

// One shard's part of things that are numbered from 0: requests, sessions, or the slots that they run in.
// Over all shards, the parts hold each number once.
class Stripe {
 public:
  Stripe() = default;  // Everything.

  // `limit` is how many may run at once. Shards beyond it get nothing, as they could have no slot. Where the
  // limit sets the pace, a shard gets work in proportion to its slots, or those with a slot more would end
  // early and leave the load short.
  Stripe(const std::optional<Shard>& shard, std::optional<std::int64_t> limit, bool limit_sets_pace);

  // For a stage of plain requests.
  Stripe(const LoadPlan& load, const StagePlan& stage);

  bool is_empty() const { return rank_ >= shards_; }
  bool owns(std::uint64_t number) const { return number % period_ % shards_ == rank_; }

  // How many of the numbers below `total` it owns.
  std::uint64_t share(std::uint64_t total) const;
  std::int64_t slots(std::int64_t total) const {
    return static_cast<std::int64_t>(share(static_cast<std::uint64_t>(total)));
  }

  // The number of its own slot `slot`, among those of all shards. It must not be empty.
  std::int64_t place_of(std::int64_t slot) const;

 private:
  std::uint64_t share_of_period(std::uint64_t total) const;

  std::uint64_t rank_ = 0, shards_ = 1, period_ = 1;
};

// The lower of those that are present.
std::optional<std::int64_t> tightest(std::optional<std::int64_t> a, std::optional<std::int64_t> b);

}  // namespace inferometer::schedule
