#include "remote/prometheus/stored_series.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/error.hpp"

namespace inferometer::remote {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;

constexpr std::size_t max_bounds = 2000;

// simdjson throws its own errors at a reply of another shape.
void read_result(const std::string& body, const auto& read) {
  try {
    simdjson::dom::parser parser;
    read(element{parser.parse(body)["data"]["result"]});
  } catch (const simdjson::simdjson_error&) {
    throw Error{"the reply is not that of Prometheus's query API"};
  }
}

double number_in(std::string_view text) { return sample_value(text).value_or(std::nan("")); }

std::optional<Point> read_point(Duration time, element value) {
  const Point point{time, number_in(value)};
  return is_usable(point.value) ? std::optional{point} : std::nullopt;
}

std::optional<HistogramPoint> read_histogram(Duration time, element value) {
  HistogramPoint point{time, number_in(value["count"]), number_in(value["sum"])};
  if (!is_usable(point.count) || !is_usable(point.sum)) return std::nullopt;
  if (value["buckets"].error() == simdjson::NO_SUCH_FIELD) return point;
  for (const element bucket : array{value["buckets"]}) {
    point.buckets.push_back({number_in(bucket.at(1)), number_in(bucket.at(2)), number_in(bucket.at(3))});
    if (std::isnan(point.buckets.back().upper) || !is_usable(point.buckets.back().count)) return std::nullopt;
  }
  std::ranges::sort(point.buckets, {}, &HistogramPoint::Bucket::upper);
  return point;
}

template <class Sample>
void add_samples(element series, const char* key, double anchor_seconds, std::vector<Sample>& samples,
                 std::optional<Sample> (*read)(Duration, element)) {
  if (series[key].error() == simdjson::NO_SUCH_FIELD) return;
  for (const element pair : array{series[key]}) {
    const double seconds = double{pair.at(0)} - anchor_seconds;
    if (std::abs(seconds) > max_seconds) continue;
    std::optional<Sample> sample = read(from_seconds(seconds), pair.at(1));
    // Replies overlap.
    if (sample && (samples.empty() || sample->time > samples.back().time))
      samples.push_back(std::move(*sample));
  }
}

// Every series gets the same, or their cumulative counts could not be added.
std::set<double> bounds_of(const std::vector<StoredSeries>& native) {
  std::set<double> bounds;
  for (const StoredSeries& series : native) {
    for (const HistogramPoint& point : series.histograms) {
      for (const HistogramPoint::Bucket& bucket : point.buckets) {
        if (is_usable(bucket.lower)) bounds.insert(bucket.lower);
        if (is_usable(bucket.upper)) bounds.insert(bucket.upper);
      }
    }
  }
  if (bounds.size() > max_bounds) throw Error{"a native histogram has over 2,000 buckets"};
  return bounds;
}

void add_buckets(const StoredSeries& series, const std::set<double>& bounds,
                 std::vector<StoredSeries>& classic) {
  const std::size_t first = classic.size();
  for (const double bound : bounds)
    classic.emplace_back(StoredSeries{series.labels}).labels["le"] = fmt::format("{}", bound);
  for (const HistogramPoint& point : series.histograms) {
    auto bucket = point.buckets.begin();
    double up_to = 0;
    std::size_t at = first;
    for (const double bound : bounds) {
      for (; bucket != point.buckets.end() && bucket->upper <= bound; ++bucket) up_to += bucket->count;
      classic[at++].points.push_back({point.time, up_to});
    }
  }
}

}  // namespace

void add_stored_series(const std::string& reply, double anchor_seconds, std::vector<StoredSeries>& all) {
  std::map<Labels, std::size_t> places;
  for (std::size_t i = 0; i < all.size(); ++i) places[all[i].labels] = i;
  read_result(reply, [&](element result) {
    for (const element series : array{result}) {
      Labels labels;
      for (const auto label : simdjson::dom::object{series["metric"]}) {
        labels.emplace(label.key, std::string_view{label.value});
      }
      const auto [place, is_new] = places.try_emplace(labels, all.size());
      StoredSeries& stored = is_new ? all.emplace_back(StoredSeries{labels}) : all[place->second];
      add_samples(series, "values", anchor_seconds, stored.points, read_point);
      add_samples(series, "histograms", anchor_seconds, stored.histograms, read_histogram);
    }
  });
}

std::optional<double> time_in_reply(const std::string& reply) {
  std::optional<double> time;
  read_result(reply, [&](element result) {
    if (double seconds = 0; result.at(0).get(seconds) == simdjson::SUCCESS) time = seconds;
  });
  return time;
}

std::vector<StoredSeries> as_classic(const std::vector<StoredSeries>& native, std::string_view part) {
  const std::set<double> bounds = part == "_bucket" ? bounds_of(native) : std::set<double>{};
  std::vector<StoredSeries> classic;
  for (const StoredSeries& series : native) {
    if (series.histograms.empty()) continue;
    if (part == "_bucket") {
      add_buckets(series, bounds, classic);
      continue;
    }
    std::vector<Point>& points = classic.emplace_back(StoredSeries{series.labels}).points;
    for (const HistogramPoint& point : series.histograms) {
      points.push_back({point.time, part == "_sum" ? point.sum : point.count});
    }
  }
  return classic;
}

}  // namespace inferometer::remote
