#pragma once

#include <cstdint>
#include <deque>
#include <functional>

#include "core/plan.hpp"

namespace inferometer::engine {

class IoThread;

// This process's part of `load.open_connections`.
std::int64_t connections_ahead(const LoadPlan& load);

// Spreads them over the threads and servers, and waits until they are open. If one fails it warns, and
// leaves the rest to the requests. False if `must_stop` ended the wait.
bool open_connections(const Plan& plan, std::deque<IoThread>& threads,
                      const std::function<bool()>& must_stop);

}  // namespace inferometer::engine
