#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "compat/endpoints/config/blocks/blocks.hpp"
#include "model/plan/accuracy.hpp"

namespace inferometer::compat::endpoints {
namespace {

constexpr double assumed_rate = 10;
// Linux gives some 28,000 ports for connections to one address.
constexpr std::int64_t most_connections_a_server = 25'000;

std::uint64_t measured_count(const Node& settings, std::uint64_t rows) {
  if (const auto count = settings["runtime.n_samples_to_issue"].optional_integer())
    return static_cast<std::uint64_t>(*count);
  const double rate = settings["load_pattern.target_qps"].optional_number().value_or(assumed_rate);
  // In this order, as the rounding shows: the defaults come to 6,601.
  const double wanted = std::ceil(rate * (settings["runtime.min_duration_ms"].number() / 1000) * 1.1);
  if (wanted > most_requests)
    throw Error{"the rate and the duration come to more than 10^12 requests", "lower one of them"};
  const std::uint64_t passes = (static_cast<std::uint64_t>(wanted) + rows - 1) / rows;
  return std::max<std::uint64_t>(passes, 1) * rows;
}

}  // namespace

void settle_counts(Config& config, std::uint64_t rows, std::int64_t sockets) {
  const Node& settings = config.settings["settings"];
  LoadPlan& load = config.plan.load;
  StagePlan& stage = load.stages.front();
  stage.num_requests = measured_count(settings, rows);
  if (load.warmup && !load.warmup->num_requests) load.warmup->num_requests = rows;
  if (!load.all_at_once) return;

  const std::uint64_t longest = std::max(*stage.num_requests, load.warmup ? *load.warmup->num_requests : 0);
  std::int64_t room = std::min(sockets, most_connections_a_server * std::ssize(all_urls(config.plan.server)));
  if (config.plan.accuracy) {
    auto accuracy = std::make_shared<AccuracyPlan>(*config.plan.accuracy);
    std::uint64_t most = 1;
    for (const AccuracyDataset& dataset : accuracy->datasets) most = std::max(most, dataset.samples());
    accuracy->concurrency =
        std::clamp<std::int64_t>(room, 1, std::min(*stage.concurrency, static_cast<std::int64_t>(most)));
    config.plan.accuracy = std::move(accuracy);
  }
  // Warm-up requests that are still in flight need their share.
  if (load.warmup && load.warmup->drain_timeout == 0s) room /= 2;
  stage.concurrency =
      std::clamp<std::int64_t>(room, 1, std::min(*stage.concurrency, static_cast<std::int64_t>(longest)));
}

}  // namespace inferometer::compat::endpoints
