#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"

// What the slowest requests of a stage have in common. Times are in seconds, from the run's anchor.
namespace inferometer::metrics::tail {

// `ttft` and `request_latency` count from when a request was due. `pause` is its longest gap between tokens.
enum class Timing : std::uint8_t { ttft, tpot, pause, request_latency };
constexpr auto names_of(Timing /*tag*/) { return name_list("ttft", "tpot", "pause", "request_latency"); }

// A cause can bring about later ones, so of two that explain as much, the earlier is taken for the root.
enum class Cause : std::uint8_t {
  client_lag,
  client_cap,
  retries,
  replica,
  prompt_length,
  output_length,
  cache_miss,
  adapter,
  model,
  route,
  tenant,
  workload,
  long_prefill,
  preemption,
  queue,
  batch_size,
  new_connection,
  time_window
};
constexpr auto names_of(Cause /*tag*/) {
  return name_list("client_lag", "client_cap", "retries", "replica", "prompt_length", "output_length",
                   "cache_miss", "adapter", "model", "route", "tenant", "workload", "long_prefill",
                   "preemption", "queue", "batch_size", "new_connection", "time_window");
}

struct Span {
  double from = 0, to = 0;
};

// The client timed the delay itself; or requests with a trait were slower; or the server's metrics show it.
enum class Basis : std::uint8_t { timed, compared, server_metrics };
constexpr auto names_of(Basis /*tag*/) { return name_list("timed", "compared", "server_metrics"); }

struct Finding {
  Cause cause = Cause::time_window;
  Basis basis = Basis::compared;
  // The shares of the slow requests, and of the others, that have the trait.
  std::optional<double> of_slow, of_others;
  // The median timing with the trait and without. By the server's metrics, a mean or a queue's length.
  std::optional<double> with, without;
  double amount = 0;               // The least that counts as the trait, the usual delay, or the preemptions.
  std::vector<std::string> names;  // Of replicas, adapters or workloads.
  std::vector<Span> spans;         // When it happened, if only in part of the stage.
  std::vector<Cause> twins;        // Traits of just the same requests, which may be the cause instead.
  std::optional<double> server_queue, server_preemptions;  // While the slow requests waited.
};

// For holding against the server's metrics, which are known only after the run.
struct SlowSample {
  Span wait, pause;
  double excess = 0;  // In all, over a usual request's time.
};

struct Tail {
  Timing timing = Timing::ttft;
  std::uint64_t requests = 0;
  std::uint64_t slow = 0;  // 0 if too few stand out.
  double median = 0, slow_from = 0, max = 0;
  double mean_excess = 0;
  std::vector<Finding> findings;  // None: there is no clear cause.
  std::vector<SlowSample> samples;
};

struct StageTails {
  std::uint32_t stage = 0;
  std::uint64_t successes = 0, failures = 0;
  bool names_replicas = false;
  std::vector<Tail> tails;  // For each timing that enough requests have.
};

constexpr std::size_t fewest_requests = 20;

}  // namespace inferometer::metrics::tail
