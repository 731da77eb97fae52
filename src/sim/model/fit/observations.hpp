#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "model/record.hpp"
#include "model/run_info.hpp"

namespace inferometer::sim {

// One request's, in seconds.
struct Latencies {
  double ttft = 0;
  std::optional<double> tpot;
  std::optional<double> usual_gap;  // The median, which stalls do not move. Absent if chunks are not tokens.
};

struct Observation {
  Duration start{}, first_token{}, end{};
  std::int64_t prompt_tokens = 0, cached_tokens = 0, output_tokens = 0;
  Latencies latencies;
  bool is_compared = true;  // False if it overlaps requests that are left out.
};

struct ObservedStage {
  std::uint32_t number = 0;
  std::optional<std::int64_t> concurrency;  // Of a closed loop.
  std::vector<Observation> requests;        // By start. Never empty.
  std::uint64_t unusable = 0;               // Failed, cancelled, not streamed or not counted.
};

// Keeps what a fit needs of a run's records.
class Observations {
 public:
  void add(const Record& record);

  // Those with enough requests to have a median. A long one is cut to its beginning, to keep a fit quick.
  std::vector<ObservedStage> stages(const LoadPlan& load) const;
  bool reports_cached_tokens() const { return reports_cached_tokens_; }

 private:
  std::map<std::uint32_t, ObservedStage> stages_;
  bool reports_cached_tokens_ = false;
};

constexpr std::size_t fewest_requests_to_fit = 5;

// The most requests that were between `from` and their end at once.
std::int64_t peak_overlap(const std::vector<Observation>& requests, Duration Observation::* from);

// Reorders `values`, which must not be empty.
double median_of(std::vector<double>& values);

}  // namespace inferometer::sim
