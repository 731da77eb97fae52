#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "model/plan/load.hpp"
#include "net/pool_filler.hpp"

namespace inferometer::engine {

struct IoThreads;

// This process's part of a `load.open_connections` that the user wrote.
std::int64_t connections_ahead(const LoadPlan& load);

// What a stage will ask of the connections.
struct Demand {
  const LoadPlan& load;
  const StagePlan& stage;
  std::optional<std::uint64_t> requests;
  bool has_sessions = false;
};

// The size of each pool over TLS, where each of `threads` has one for each of `addresses`.
net::PoolSize size_for(const Demand& demand, std::size_t threads, std::size_t addresses);

// Fills the pools, and waits until their connections are open. If one fails it warns, and leaves the rest to
// the requests. False if `must_stop` ended the wait.
bool open_connections(const Demand& demand, IoThreads& io, const std::function<bool()>& must_stop);

}  // namespace inferometer::engine
