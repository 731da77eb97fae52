#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "metrics/request_figures.hpp"
#include "model/plan/report.hpp"

namespace inferometer::metrics {

// Absent also for a metric that goodput cannot limit.
std::optional<Duration> limit_on(Metric metric, const GoodputLimits& limits);

// Counts the successful requests that met every limit.
struct Goodput {
  struct Attainment {
    std::string_view limit;
    std::uint64_t applied = 0, met = 0;
  };

  std::uint64_t good_requests = 0;
  double good_tokens = 0;            // Prompt and output, of those that have both counts.
  std::uint64_t good_uncounted = 0;  // Good requests that lack one of the two counts.
  std::array<Attainment, 5> attainments{{{"ttft"}, {"tpot"}, {"itl"}, {"ntpot"}, {"request_latency"}}};

  void add(const RequestFigures& request, const ReportPlan& plan);
  void merge(const Goodput& other);

  // Whether any request had a limit to meet.
  bool applies() const;
};

}  // namespace inferometer::metrics
