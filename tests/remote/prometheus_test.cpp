#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cmath>

#include "remote/prometheus/tally.hpp"

namespace inferometer::remote {
namespace {

using testing::ElementsAre;

TEST(Exposition, ReadsBothFormatsAndCountsWhatItCannot) {
  const Exposition page = parse_exposition(
      "# HELP a Text.\r\n"
      "a:b_total{x=\"q\\\"}\\n\", y = \"\",} 1.5e3 1700000000\r\n"
      "\n"
      "h_bucket{le=\"+Inf\"} +Inf # {trace=\"t\"} 1\n"
      "unclosed{x=\"1} 2\n"
      "twice{x=\"1\",x=\"2\"} 2\n"
      "bare NaN");
  ASSERT_EQ(page.samples.size(), 3);
  EXPECT_EQ(page.unreadable_lines, 2);
  EXPECT_EQ(page.samples[0].name, "a:b_total");
  EXPECT_EQ(page.samples[0].labels, (Labels{{"x", "q\"}\n"}, {"y", ""}}));
  EXPECT_EQ(page.samples[0].value, 1500);
  EXPECT_TRUE(std::isinf(page.samples[1].value));
  EXPECT_TRUE(std::isnan(page.samples[2].value));
}

TEST(Exposition, AnyTextStaysWithinItsLabel) {
  EXPECT_TRUE(rc::check([](const std::string& value) {
    const std::string line = "a{" + label_text("x", value + "\"\\\n") + "} 1";
    const Exposition page = parse_exposition(line);
    RC_ASSERT(page.samples.size() == 1U);
    RC_ASSERT(page.samples[0].labels.at("x") == value + "\"\\\n");
  }));
}

// The requests of stages that run from 10 to 20 s and from 30 to 40 s.
std::vector<double> requests_by_stage(const std::vector<Point>& points,
                                      std::optional<Duration> absent_at = {}) {
  MetricsTally tally{{}};
  for (const Duration start : {10s, 30s}) {
    tally.open_stage(start);
    tally.close_stage({.start = start, .end = start + 10s}, start + 10s);
  }
  const Labels labels;
  for (const Point& point : points)
    tally.add_count({measure_named("requests"), "", labels, ""}, point, absent_at);
  std::vector<double> counts;
  for (const StageMetrics& stage : tally.result().stages) {
    counts.push_back(stage.counters.empty() ? -1 : stage.counters.front().value);
  }
  return counts;
}

TEST(MetricsTally, LeavesOutWhatGrewBeforeBetweenAndAfterTheStages) {
  EXPECT_THAT(requests_by_stage({{0s, 1}, {9s, 100}, {21s, 107}, {29s, 200}, {41s, 205}, {50s, 300}}),
              ElementsAre(7, 5));
}

TEST(MetricsTally, CountsFromZeroAfterAReset) {
  EXPECT_THAT(requests_by_stage({{9s, 100}, {15s, 104}, {21s, 3}}), ElementsAre(7, -1));
}

TEST(MetricsTally, AFirstSampleCountsOnlyIfTheSeriesWasKnownToBeAbsent) {
  EXPECT_THAT(requests_by_stage({{15s, 4}, {20s, 6}}), ElementsAre(2, -1));
  EXPECT_THAT(requests_by_stage({{15s, 4}, {20s, 6}}, 9s), ElementsAre(6, -1));
}

TEST(MetricsTally, ThinsALongGaugeEvenly) {
  MetricsTally tally{{}};
  for (int i = 0; i < 50'000; ++i) tally.add_gauge(measure_named("queue_len"), {i * 1ms, 0});
  const std::vector<std::int64_t> times = tally.result().gauges.at(0).times_ms;
  ASSERT_EQ(times.size(), 12'500);
  for (std::size_t i = 0; i < times.size(); ++i) ASSERT_EQ(times[i], 4 * i);
}

TEST(Replicas, QueuesAddUpAndCacheUseIsAveragedOverThoseAlive) {
  const std::vector<std::vector<Point>> replicas{{{0s, 1}, {10s, 2}, {20s, 3}, {30s, 4}},
                                                 {{3s, 5}, {13s, 6}}};
  const auto values = [&](std::string_view gauge) {
    std::vector<double> all;
    for (const Point& point : combine_replicas(measure_named(gauge), replicas, 10s))
      all.push_back(point.value);
    return all;
  };
  EXPECT_THAT(values("queue_len"), ElementsAre(6, 8, 9, 4));
  EXPECT_THAT(values("kv_cache_usage_percentage"), ElementsAre(3, 4, 4.5, 4));
}

}  // namespace
}  // namespace inferometer::remote
