#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "base/time.hpp"

namespace inferometer::sim {

// What can happen to a reply whose status is 200.
enum class WireFault : std::uint8_t {
  reset,
  stall,
  error_event,
  early_end,
  no_done,
  split_utf8,
  crlf,
  comments,
  multi_token,
  wrong_usage,
  idle_close
};
constexpr auto names_of(WireFault /*tag*/) {
  return name_list("reset", "stall", "error_event", "early_end", "no_done", "split_utf8", "crlf", "comments",
                   "multi_token", "wrong_usage", "idle_close");
}

// llm-d-inference-sim's.
enum class FailureType : std::uint8_t {
  rate_limit,
  invalid_api_key,
  context_length,
  server_error,
  invalid_request,
  model_not_found
};
constexpr auto names_of(FailureType /*tag*/) {
  return name_list("rate_limit", "invalid_api_key", "context_length", "server_error", "invalid_request",
                   "model_not_found");
}

struct FaultShare {
  std::string name;  // A WireFault's, or an error status.
  double share = 0;
};

struct FaultSettings {
  std::vector<FaultShare> shares;
  double failure_share = 0;
  std::vector<FailureType> failure_types;  // Empty for all.
  Duration retry_after = 1s;               // What an injected 429 asks for.

  double total_share() const;
};

// From 400 to 599.
std::optional<int> parse_error_status(std::string_view text);

// Reads items such as "reset=1%", "503=0.02" and "all=10%", one or several, with commas between. Throws
// Error.
std::vector<FaultShare> parse_fault_shares(const std::vector<std::string>& items);
std::vector<FailureType> parse_failure_types(const std::vector<std::string>& items);
// A fraction from a percentage, with or without its sign. Throws Error.
double parse_failure_rate(std::string_view percent);

}  // namespace inferometer::sim
