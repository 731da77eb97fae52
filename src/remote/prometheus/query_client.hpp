#pragma once

#include <optional>
#include <string>
#include <vector>

#include "remote/cloud/google_account.hpp"
#include "remote/http.hpp"
#include "remote/prometheus/stored_series.hpp"

namespace inferometer::remote {

// Reads raw samples through Prometheus's HTTP API. Times count from `anchor`. Every failure is an Error.
class QueryClient {
 public:
  // For Google's service, this finds the project and a token.
  QueryClient(const ServerMetricsPlan& plan, Instant anchor);

  // Learns how Prometheus's clock stands to ours.
  void compare_clocks();

  // The series of a name and matchers, such as up and {job="a"}, with their samples from about `from` until
  // now. A part of a histogram is found also in a store that keeps it as a native one.
  std::vector<StoredSeries> samples(const std::string& name, const std::string& matchers, Duration from);

 private:
  std::string ask(const Parameters& parameters);
  std::vector<StoredSeries> select(const std::string& selector, Duration from);

  std::string url_;
  std::vector<Header> headers_;
  std::optional<GoogleAccount> google_;
  Instant anchor_;
  Duration slice_;
  double anchor_seconds_;  // Unix time, by Prometheus's clock.
  HttpClient client_;
};

}  // namespace inferometer::remote
