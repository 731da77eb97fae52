#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.hpp"
#include "sim/server/faults/settings.hpp"
#include "sim/server/refusal.hpp"

namespace inferometer::sim {

// What goes wrong with one request: a refusal, a wire fault, or nothing.
struct Fault {
  std::string name;  // Empty for none.
  std::optional<Refusal> refusal;
  std::optional<WireFault> wire;
  Rng rng{0};  // For where it strikes.
};

// A fault follows from the seed, the body and how often that body came before. So the order of requests
// changes nothing, and yet a retry has a new chance.
class FaultInjector {
 public:
  explicit FaultInjector(Seed seed) : seed_{seed} {}

  // `forced` names the fault that the request asked for, if any. One that does not exist gets status 400.
  Fault draw(const FaultSettings& settings, std::string_view body, const std::optional<std::string>& forced);

 private:
  struct Seen {
    std::uint32_t tag = 0, times = 0;
  };

  std::uint32_t count_sighting(std::uint64_t hash);

  Seed seed_;
  std::vector<Seen> seen_;  // Of fixed size: a body that another displaced counts from 0 again.
};

}  // namespace inferometer::sim
