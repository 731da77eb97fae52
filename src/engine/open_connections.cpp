#include "engine/open_connections.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/log.hpp"
#include "engine/io_thread.hpp"
#include "schedule/stripe.hpp"

namespace inferometer::engine {

std::int64_t connections_ahead(const LoadPlan& load) {
  const std::int64_t asked = load.open_connections.value_or(0);
  const std::int64_t count = std::min(asked, load.max_in_flight.value_or(asked));
  return schedule::Stripe{load.shard, std::nullopt, false}.slots(count);
}

bool open_connections(const Plan& plan, std::deque<IoThread>& threads,
                      const std::function<bool()>& must_stop) {
  const auto total = static_cast<std::size_t>(connections_ahead(plan.load));
  const std::size_t pools = threads.size() * all_urls(plan.server).size();
  std::vector<std::future<net::PoolFiller::Outcome>> outcomes;
  for (std::size_t pool = 0; pool < std::min(pools, total); ++pool) {
    const std::size_t count = total / pools + (pool < total % pools ? 1 : 0);
    outcomes.push_back(threads[pool % threads.size()].open_connections(pool / threads.size(), count));
  }
  net::PoolFiller::Outcome failure;
  for (auto& outcome : outcomes) {
    while (outcome.wait_for(50ms) != std::future_status::ready)
      if (must_stop()) return false;
    if (auto error = outcome.get()) failure = std::move(error);
  }
  if (failure) {
    log::warning({.problem = "not all connections could be opened ahead: " + failure->message,
                  .hint = "requests will open the rest, and their latencies then hold the handshake"});
  }
  return true;
}

}  // namespace inferometer::engine
