#pragma once

#include <optional>
#include <string>
#include <vector>

#include "remote/cloud/google_account.hpp"
#include "remote/http.hpp"
#include "remote/prometheus/tally.hpp"

namespace inferometer::remote {

struct StoredSeries {
  Labels labels;
  std::vector<Point> points;
};

// Reads raw samples through Prometheus's HTTP API. Times count from `anchor`. Every failure is an Error.
class QueryClient {
 public:
  // For Google's service, this finds the project and a token.
  QueryClient(const ServerMetricsPlan& plan, Instant anchor);

  // Learns how Prometheus's clock stands to ours.
  void compare_clocks();

  // The series of a selector, such as up{job="a"}, with their samples from about `from` until now.
  std::vector<StoredSeries> samples(const std::string& selector, Duration from);

 private:
  std::string ask(const Parameters& parameters);

  MetricsAddress address_;
  std::optional<GoogleAccount> google_;
  Instant anchor_;
  Duration slice_;
  double anchor_seconds_;  // Unix time, by Prometheus's clock.
  HttpClient client_;
};

}  // namespace inferometer::remote
