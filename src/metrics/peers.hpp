#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "metrics/samples.hpp"
#include "model/plan/server.hpp"
#include "model/record.hpp"

// Latencies as other benchmark tools define them. docs/how-to/other-tools.md works an example.
namespace inferometer::metrics {

enum class Peer : std::uint8_t { vllm, guidellm, aiperf, mlperf, sglang, inferencex };
constexpr auto names_of(Peer /*tag*/) {
  return name_list("vllm", "guidellm", "aiperf", "mlperf", "sglang", "inferencex");
}

// One value that a request gives to one of a tool's metrics.
struct PeerSample {
  std::string_view metric;  // The tool's own name for it.
  double ms = 0;
  std::uint64_t weight = 1;
};

// Of a successful request.
std::vector<PeerSample> peer_samples(Peer peer, const Record& record, ApiType api);
std::vector<PeerSample> mlperf_samples(const Record& record);
// With `by_token`, the gap before a chunk is shared among its tokens.
std::vector<PeerSample> sglang_samples(const Record& record, bool by_token);

// The place, from 0, of a percentile among `count` sorted values.
double percentile_place(Peer peer, double percentile, double count);

// In milliseconds.
struct PeerMetric {
  std::string_view name;
  std::uint64_t samples = 0;
  std::optional<Stats> stats;  // With the tool's weights and its rule for percentiles.
  double deviation = 0;        // With the divisor n.
};

class PeerFigures {
 public:
  explicit PeerFigures(Peer peer) : peer_{peer} {}

  void add(std::span<const PeerSample> samples);

  // All of the tool's, in its order.
  std::vector<PeerMetric> metrics(std::span<const double> percentiles) const;
  PeerMetric metric(std::string_view name, std::span<const double> percentiles) const;

 private:
  struct Series {
    Samples values;
    std::uint64_t samples = 0, weight = 0;
    double mean = 0, squares = 0;
  };

  Peer peer_;
  std::map<std::string_view, Series> series_;
};

}  // namespace inferometer::metrics
