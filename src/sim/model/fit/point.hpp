#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "model/record.hpp"
#include "sim/model/entry_delay.hpp"

namespace inferometer::sim {

// In seconds.
struct Latencies {
  std::optional<double> ttft, tpot;
};

struct Observation {
  Duration start{}, end{};  // Equal if its times are not known.
  std::int64_t prompt_tokens = 1, cached_tokens = 0, output_tokens = 1;
  Latencies latencies;
  std::optional<std::size_t> cohort;  // Absent if it overlaps requests that are left out.
};

// Absent for one that failed, was not streamed or was not counted.
std::optional<Observation> observation_of(const Record& record);

// Requests that are compared by their means, since which request meets which is chance.
struct Cohort {
  Load load;
  Latencies measured;
  double ttft_noise = 0, tpot_noise = 0;  // The means' standard errors as shares of them, where known.
};

enum class Pacing : std::uint8_t { concurrency, rate, poisson };
constexpr auto names_of(Pacing /*tag*/) { return name_list("concurrency", "rate", "poisson"); }

// One load on a deployment, and what was measured under it, if anything.
struct Point {
  Pacing pacing = Pacing::concurrency;
  double level = 1;                             // Requests in flight, or a second, over all replicas.
  double prompt_tokens = 1, output_tokens = 1;  // Means.
  std::optional<double> length_spread, requests_per_slot;
  std::optional<std::int64_t> requests;
  std::optional<Duration> duration;  // Replies that end later do not count.
  std::int64_t replicas = 1;
  std::optional<std::int64_t> slots, token_budget;  // In place of the profile's.

  Latencies measured;                // Means.
  std::optional<double> throughput;  // Requests a second.

  // By start. With any, these are replayed, and not requests made up from the means.
  std::vector<Observation> recorded;
  std::vector<Cohort> recorded_cohorts;

  bool is_open_loop() const { return pacing != Pacing::concurrency; }
  bool lacks_run_length() const {
    return recorded.empty() && !is_open_loop() && !requests && !requests_per_slot && !duration;
  }
  Load load() const;  // Of one replica, as measured.
  std::vector<Cohort> cohorts() const;
};

constexpr std::size_t fewest_requests_to_fit = 5;

// `requests` must not be empty. Of a long stage, only the beginning is kept, to keep a fit quick.
Point recorded_point(std::vector<Observation> requests, std::optional<std::int64_t> concurrency);

// When one request, two, three ... were first in flight at once, or between their first token and their last.
std::vector<Duration> times_of_new_peaks(std::span<const Observation> requests, bool only_streaming = false);

// The indices of at most `count` loads that lie far apart, in rising order.
std::vector<std::size_t> spread_over(std::span<const Load> loads, std::size_t count);

}  // namespace inferometer::sim
