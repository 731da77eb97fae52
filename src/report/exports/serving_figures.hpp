#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "json/value.hpp"
#include "metrics/peers.hpp"
#include "model/run_info.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// Null if it is absent or not finite.
json::Value real_or_null(std::optional<double> number);
json::Value integer_or_null(std::optional<std::int64_t> number);

// What the serving benchmarks of vLLM, SGLang and InferenceX say of a stage or a run. They descend from one
// script, and differ in which chunks they time and in what they call things.
class ServingFigures {
 public:
  struct Rules {
    metrics::Peer peer = metrics::Peer::vllm;
    bool keeps_details = false;  // Each request's gaps and text.
    bool itl_by_token = false;   // For SGLang.
  };

  // Times are in seconds. A request that did not succeed has no latencies and no output.
  struct Request {
    RequestId id;
    double due = 0, start = 0, queue_time = 0, ttft = 0, latency = 0;
    std::int64_t input = 0, output = 0, cached = 0;
    std::vector<double> gaps;
    std::string text, error;
  };

  // Over the successes. A total of tokens is absent if one of them has no count.
  struct Totals {
    std::int64_t completed = 0, failed = 0, cached = 0;
    std::optional<std::int64_t> input = 0, output = 0;
    std::optional<std::int64_t> servers_input = 0, retokenized_output = 0;
    double latency = 0, audio_seconds = 0;
    std::int64_t good = 0;
    std::map<std::string, std::int64_t> within_limit;  // By metric.
  };

  // Both must outlive this.
  ServingFigures(const RunInfo& info, const Section& section, Rules rules);

  void add(const Record& record);
  void finish();  // Before any of the rest.

  const metrics::PeerFigures& latencies() const { return latencies_; }
  const Totals& totals() const { return totals_; }
  std::span<const Request> requests() const { return requests_; }  // In the order of the schedule.
  double duration() const;
  json::Value per_second(std::optional<double> amount) const;
  std::optional<std::int64_t> all_tokens() const;
  json::Value goodput() const;  // Null without limits.
  json::Value peak_output() const;
  std::int64_t peak_in_flight() const;

  // Adds "mean_KEY_ms" and the like. Without samples they are null, where the tools write 0.
  void put_latency(json::Value& result, std::string_view metric, std::string_view key,
                   std::span<const double> percentiles) const;
  // Adds those of the lists named in `keys`, with spaces between them, such as "ttfts itls".
  void put_lists(json::Value& result, std::string_view keys) const;

 private:
  void add_success(const Record& record, Request& request);
  Duration start_of(std::uint32_t stage) const;

  const RunInfo& info_;
  const Section& section_;
  Rules rules_;
  std::map<std::string, Duration> limits_;
  metrics::PeerFigures latencies_;
  Totals totals_;
  std::vector<Request> requests_;
  std::map<std::int64_t, std::int64_t> chunks_;  // In each second from the first start.
};

}  // namespace inferometer::report
