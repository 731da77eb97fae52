#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "base/time.hpp"
#include "metrics/samples.hpp"

namespace inferometer::study::selftest {

constexpr std::int64_t prompt_tokens = 128, streamed_tokens = 40, short_in_flight = 64;
constexpr Duration token_gap = 10ms;

// What one load against the built-in simulator showed. Times are in seconds, with percentiles 50 and 99.
struct Trial {
  enum class Outcome : std::uint8_t { held, client_behind, simulator_behind, failed };

  Outcome outcome = Outcome::held;
  std::string reason;  // Why it did not hold, in a sentence.
  bool lacked_sockets = false;
  std::optional<std::int64_t> asked_tokens_per_second;
  std::optional<double> requests_per_second, cores;
  std::optional<metrics::Stats> ttft_error, send_lateness;
  bool kernel_timestamps = false;
};

// Both run the usual number of I/O threads, and as many simulators. They are absent if they were stopped.
std::optional<Trial> try_streams(std::int64_t tokens_per_second, Duration length,
                                 const std::stop_token& stop);
std::optional<Trial> try_short_requests(Duration length, const std::stop_token& stop);

}  // namespace inferometer::study::selftest
