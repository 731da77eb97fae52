#include "schedule/stripe.hpp"

#include <algorithm>

namespace inferometer::schedule {

Stripe::Stripe(const std::optional<Shard>& shard, std::optional<std::int64_t> limit, bool limit_sets_pace) {
  if (!shard) return;
  const auto slots = static_cast<std::uint64_t>(std::max<std::int64_t>(limit.value_or(shard->count), 1));
  rank_ = shard->rank;
  shards_ = std::min<std::uint64_t>(shard->count, slots);
  period_ = limit_sets_pace ? slots : shards_;
}

Stripe::Stripe(const LoadPlan& load, const StagePlan& stage)
    : Stripe{load.shard, tightest(stage.concurrency, load.max_in_flight), stage.concurrency.has_value()} {}

std::uint64_t Stripe::share_of_period(std::uint64_t total) const {
  return is_empty() ? 0 : (total + shards_ - 1 - rank_) / shards_;
}

std::uint64_t Stripe::share(std::uint64_t total) const {
  return total / period_ * share_of_period(period_) + share_of_period(total % period_);
}

std::int64_t Stripe::place_of(std::int64_t slot) const {
  const auto own = static_cast<std::uint64_t>(slot);
  const std::uint64_t each = std::max<std::uint64_t>(share_of_period(period_), 1);
  return static_cast<std::int64_t>(own / each * period_ + own % each * shards_ + rank_);
}

std::optional<std::int64_t> tightest(std::optional<std::int64_t> a, std::optional<std::int64_t> b) {
  if (a && b) return std::min(a, b);
  return a ? a : b;
}

}  // namespace inferometer::schedule
