#include "engine/live/open_connections.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "base/log.hpp"
#include "engine/live/io_thread.hpp"
#include "schedule/stripe.hpp"

namespace inferometer::engine {

std::int64_t connections_ahead(const LoadPlan& load) {
  const std::int64_t asked = load.open_connections.value_or(0);
  const std::int64_t count = std::min(asked, load.max_in_flight.value_or(asked));
  return schedule::Stripe{load.shard, std::nullopt, false}.slots(count);
}

net::PoolSize size_for(const Demand& demand, std::size_t threads, std::size_t addresses) {
  // Servers' limits on connections start at about a thousand. A pool grows past this as requests need it to.
  constexpr double most_for_arrivals = 512;
  constexpr double unknown_rate = 16;
  const auto& [load, stage, requests, has_sessions] = demand;
  const double senders = static_cast<double>(threads) * (load.shard ? load.shard->count : 1);
  const auto share = [&](double count, std::size_t parts) {
    return static_cast<std::size_t>(std::ceil(std::min(count / senders / static_cast<double>(parts), 1e9)));
  };
  std::optional<std::int64_t> level = stage.concurrency;
  if (stage.sessions && stage.sessions->concurrent > 0 && !stage.sessions->rate)
    level = stage.sessions->concurrent;

  net::PoolSize size{.most = std::numeric_limits<std::size_t>::max()};
  if (level) {
    // Replies end unevenly, so an address may have more than its share at once.
    const auto slots = static_cast<double>(*level);
    size.ahead = std::min(share(slots, 1), share(2 * slots, addresses));
    size.spare = has_sessions ? 2 + size.ahead / 8 : 0;
  } else {
    // Two seconds of arrivals take turns on their connections before any has been idle for too long.
    const double rate = (stage.sessions ? stage.sessions->rate : stage.rate).value_or(unknown_rate);
    size.ahead = 2 + share(std::min(2 * rate, most_for_arrivals), addresses);
    size.spare = 1 + size.ahead / 2;
  }
  if (requests) {
    const auto all = static_cast<double>(*requests);
    // Any thread may take any request of an open loop.
    size.ahead = std::min(size.ahead, share(all * static_cast<double>(threads), addresses));
    size.spare = std::min(size.spare, size.ahead);
  }
  if (load.max_in_flight) size.most = share(static_cast<double>(*load.max_in_flight), 1);
  size.ahead = std::min(size.ahead, size.most);
  return size;
}

bool open_connections(const Demand& demand, IoThreads& io, const std::function<bool()>& must_stop) {
  std::size_t addresses = 0;
  for (const net::Endpoint& endpoint : io.endpoints) addresses += endpoint.sharing;
  const std::size_t pools = io.threads.size() * addresses;
  const auto written = static_cast<std::size_t>(connections_ahead(demand.load));
  std::vector<std::future<net::PoolFiller::Outcome>> outcomes;
  std::size_t pool = 0;
  const auto fill = [&](std::size_t server, std::size_t address) {
    const net::Endpoint& endpoint = io.endpoints[server];
    for (IoThread& thread : io.threads) {
      net::PoolSize size{.ahead = written / pools + (pool++ < written % pools ? 1 : 0)};
      // Without TLS a connection costs next to nothing, and an idle one can hold a thread of the server's.
      if (endpoint.tls && !demand.load.open_connections)
        size = size_for(demand, io.threads.size(), io.endpoints.size() * endpoint.sharing);
      if (size.ahead > 0) outcomes.push_back(thread.open_connections(server, address, size));
    }
  };
  for (std::size_t server = 0; server < io.endpoints.size(); ++server) {
    for (std::size_t address = 0; address < io.endpoints[server].sharing; ++address) fill(server, address);
  }
  net::PoolFiller::Outcome failure;
  for (auto& outcome : outcomes) {
    while (outcome.wait_for(50ms) != std::future_status::ready)
      if (must_stop()) return false;
    if (auto error = outcome.get()) failure = std::move(error);
  }
  if (failure) {
    log::warning({.problem = "not all connections could be opened ahead: " + failure->message,
                  .hint = "requests will open the rest, and so reach the server later"});
  }
  return true;
}

}  // namespace inferometer::engine
