#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "model/request.hpp"

namespace inferometer::engine {

// Works out how much of each prompt the workload means a prefix cache to hold: what an unbounded one would,
// had it seen only the earlier requests of the same scope. It remembers some 20,000 prompts. Thread-safe.
class ReuseEstimator {
 public:
  // From 0 to 1. Absent for a request that is meant to share nothing.
  std::optional<double> add(const Request& request, std::size_t server);

 private:
  std::mutex mutex_;
  std::vector<std::uint32_t> seen_;  // Hashes of prefixes, each in the place that its other bits choose.
};

}  // namespace inferometer::engine
