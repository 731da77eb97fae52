#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/server_metrics.hpp"

namespace inferometer::metrics {

struct ServerStats {
  std::optional<double> mean, median, p90, p99;
};

// The servers' own figures over one stage, or over all stages without the pauses between them.
class ServerFigures {
 public:
  ServerFigures(const ServerMetrics& metrics, std::optional<std::uint32_t> stage);

  double seconds() const { return seconds_; }

  std::optional<double> total(std::string_view counter) const;
  std::optional<double> rate(std::string_view counter) const;
  // Absent if `per` did not grow.
  std::optional<double> ratio(std::string_view counter, std::string_view per) const;

  // Quantiles are estimated within a bucket, as by Prometheus's histogram_quantile.
  ServerStats histogram(std::string_view name) const;
  ServerStats gauge(std::string_view name) const;

  // What the GPUs used. Absent unless their power is known for every stage.
  std::optional<double> joules() const { return seconds_ > 0 ? joules_ : std::nullopt; }

 private:
  struct Histogram {
    double count = 0, sum = 0;
    std::map<double, double> buckets;

    std::optional<double> quantile(double share) const;
  };

  void add(const StageMetrics& stage, const std::vector<GaugeSeries>& gauges);

  double seconds_ = 0;
  std::optional<double> joules_ = 0;
  std::map<std::string, double, std::less<>> counters_;
  std::map<std::string, Histogram, std::less<>> histograms_;
  std::map<std::string, std::vector<double>, std::less<>> gauges_;  // Sorted.
};

}  // namespace inferometer::metrics
