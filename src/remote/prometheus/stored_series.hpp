#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "remote/prometheus/tally.hpp"

namespace inferometer::remote {

// A sample of a native histogram, which lists only the buckets that hold something.
struct HistogramPoint {
  struct Bucket {
    double lower = 0, upper = 0, count = 0;
  };

  Duration time{};
  double count = 0, sum = 0;
  std::vector<Bucket> buckets;
};

struct StoredSeries {
  Labels labels;
  std::vector<Point> points;
  std::vector<HistogramPoint> histograms;
};

// Reads a query's reply, whose times are Unix seconds, and adds its samples to those that `all` has of
// earlier times. Throws an Error if it is not such a reply.
void add_stored_series(const std::string& reply, double anchor_seconds, std::vector<StoredSeries>& all);

// The Unix time at which the query `time()` was answered. Throws in the same way.
std::optional<double> time_in_reply(const std::string& reply);

// The series that the same histograms would have as classic ones, with "_count", "_sum" or "_bucket" as
// `part`.
std::vector<StoredSeries> as_classic(const std::vector<StoredSeries>& native, std::string_view part);

}  // namespace inferometer::remote
