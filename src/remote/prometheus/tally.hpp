#pragma once

#include <boost/container/flat_map.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/run_info.hpp"
#include "model/server_metrics.hpp"
#include "remote/prometheus/exposition.hpp"
#include "remote/prometheus/measures.hpp"

namespace inferometer::remote {

// A server may count a request just after it has sent the last byte.
constexpr Duration counting_lag = 50ms;

struct Point {
  Duration time{};
  double value = 0;
};

// Whether a sample can be used: no NaN, nothing negative, and nothing that a sum could overflow with.
constexpr bool is_usable(double value) { return value >= 0 && value < 1e100; }

// The series that a counter or histogram is made of, by what follows its name.
std::span<const std::string_view> parts_of(const Measure& measure);

// One gauge over all replicas, whose samples are about `interval` apart and need not fall together.
std::vector<Point> combine_replicas(const Measure& gauge, std::span<const std::vector<Point>> replicas,
                                    Duration interval);

// Turns raw samples into each stage's figures, whether we scraped them or Prometheus did. Its memory follows
// the number of series, not the length of the run.
class MetricsTally {
 public:
  struct Series {
    const Measure& measure;
    std::string_view part;  // One of parts_of(measure).
    const Labels& labels;
    std::string_view server;  // Tells apart series whose labels are the same.
  };

  explicit MetricsTally(const ServerMetricsPlan& plan);

  // Growth between two samples goes to the stage whose span, from `from` to `until`, they overlap the most.
  // Stages come in the order of time.
  void open_stage(Duration from);
  void close_stage(const StageResult& result, Duration until);

  // A series' samples must come in order. Its first is only a baseline, unless the server is known to have
  // lacked the series at `absent_at`: many appear with their first request.
  void add_count(const Series& series, Point sample, std::optional<Duration> absent_at);

  void add_gauge(std::string_view name, Point point);  // `name` must outlive this.

  // Warns, once, and keeps the problem for the reports.
  void note(const std::string& problem, std::string hint = {});

  std::size_t stages() const { return stages_.size(); }

  // Of the closed stages.
  ServerMetrics result() const;

 private:
  struct Growth {
    double total = 0, sum = 0;
    boost::container::flat_map<double, double> buckets;
  };
  using Growths = std::map<std::string_view, Growth>;
  struct Stage {
    Duration from{}, until = Duration::max();
    std::optional<StageResult> result;
    Growths growth;
    std::map<std::string, Growths, std::less<>> by_replica;
  };
  struct Gauge {
    std::vector<Point> points;
    std::uint64_t seen = 0, stride = 1;
  };

  Stage* stage_between(Duration earlier, Duration later);
  void add_preemptions(Point growth);
  static void write_growths(const Growths& growths, auto& into);

  ServerMetrics head_;
  std::vector<Stage> stages_;
  std::unordered_map<std::string, Point> latest_;
  std::map<std::string_view, Gauge> gauges_;
  std::map<Duration, double> preemptions_;  // Up to each time, since the one before.
};

}  // namespace inferometer::remote
