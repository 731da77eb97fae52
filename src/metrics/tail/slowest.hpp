#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/metrics.hpp"
#include "model/record.hpp"

namespace inferometer::metrics::tail {

// Its timings count from when it was due.
struct SlowRequest {
  RequestId id;
  Outcome outcome = Outcome::success;
  Duration start{}, latency{};
  std::optional<Duration> ttft;
  std::optional<std::int64_t> prompt_tokens, output_tokens;
  std::string replica, request_id, reply_id;
};

// The very slowest requests, of all and not of a sample. A failure counts, as a timeout is the slowest of
// all.
class Slowest {
 public:
  static constexpr std::size_t usual_count = 5;

  Slowest() = default;
  explicit Slowest(std::size_t count) : count_{count} {}

  void add(const Record& record, const RequestFigures& request);

  // The slowest first.
  const std::vector<SlowRequest>& by_ttft() const { return by_ttft_; }
  const std::vector<SlowRequest>& by_latency() const { return by_latency_; }

 private:
  std::size_t count_ = usual_count;
  std::vector<SlowRequest> by_ttft_, by_latency_;
};

}  // namespace inferometer::metrics::tail
