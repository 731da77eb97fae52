#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/names.hpp"
#include "base/time.hpp"

namespace inferometer {

enum class Router : std::uint8_t { round_robin, least_loaded, prefix_aware };
constexpr auto names_of(Router /*tag*/) { return name_list("round_robin", "least_loaded", "prefix_aware"); }

constexpr std::int64_t max_replicas = 4096;
constexpr std::int64_t max_predicted_concurrency = 1'000'000;

// The servers that a prediction has in place of real ones.
struct FleetPlan {
  std::string profile;  // A name or a file.
  std::int64_t replicas = 1;
  Router router = Router::round_robin;
  // With any, these read the prompts and hand their keys and values to `replicas`, which only decode.
  std::int64_t prefill_replicas = 0;
  Duration transfer_latency{}, transfer_per_token{};
  std::optional<double> hourly_price;  // Of one replica.
};

inline std::optional<double> hourly_cost_of(const FleetPlan& fleet) {
  if (!fleet.hourly_price) return std::nullopt;
  return *fleet.hourly_price * static_cast<double>(fleet.replicas + fleet.prefill_replicas);
}

}  // namespace inferometer
