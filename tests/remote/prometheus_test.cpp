#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cmath>

#include "base/error.hpp"
#include "model/servers.hpp"
#include "remote/prometheus/page.hpp"
#include "remote/prometheus/stored_series.hpp"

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
  for (int i = 0; i < 50'000; ++i) tally.add_gauge("queue_len", {i * 1ms, 0});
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

TEST(Measures, EveryNameInTheServerTableIsOfAMeasure) {
  for (const Server& server : servers()) {
    if (server.metrics == nullptr) continue;
    for (const MetricName& row : server.metrics->names)
      EXPECT_EQ(std::ranges::count(measures(), row.measure, &Measure::name), 1) << row.measure;
  }
}

TEST(Pages, TensorRtLlmHasItsOwnPath) {
  MetricsCollector::Setup setup;
  setup.server.base_url = "http://127.0.0.1:1";
  setup.server.type = ServerType::trtllm;
  EXPECT_EQ(pages_of(setup).at(0).url, "http://127.0.0.1:1/prometheus/metrics");
}

// Two replicas, whose buckets appear as they fill. The second's last is open above.
constexpr std::string_view native_reply = R"({"data": {"result": [
  {"metric": {"pod": "a"}, "histograms": [[101, {"count": "0", "sum": "0"}],
    [102, {"count": "3", "sum": "9", "buckets": [[0, "1", "2", "1"], [0, "2", "4", "2"]]}]]},
  {"metric": {"pod": "b"}, "histograms": [
    [102, {"count": "5", "sum": "50", "buckets": [[0, "-Inf", "1", "4"], [0, "8", "+Inf", "1"]]}]]}]}})";

TEST(NativeHistograms, BecomeCumulativeOverTheBoundsOfAllSeries) {
  std::vector<StoredSeries> native;
  for (int overlapping = 0; overlapping < 2; ++overlapping)
    add_stored_series(std::string{native_reply}, 100, native);
  std::vector<std::string> lines;
  for (const std::string_view part : {"_sum", "_bucket"}) {
    for (const StoredSeries& series : as_classic(native, part)) {
      std::string& line = lines.emplace_back(series.labels.at("pod"));
      line.append(label_of(series.labels, "le"));
      for (const Point& point : series.points) line += ' ' + std::to_string(static_cast<int>(point.value));
    }
  }
  EXPECT_THAT(lines, ElementsAre("a 0 9", "b 50", "a1 0 0", "a2 0 1", "a4 0 3", "a8 0 3", "b1 4", "b2 4",
                                 "b4 4", "b8 4"));
}

TEST(NativeHistograms, ADamagedReplyIsRefusedOrGivesUsableSamples) {
  EXPECT_TRUE(rc::check([](std::uint16_t at, std::uint8_t pick) {
    constexpr std::string_view others = "-e9\"[],N";
    std::string reply{native_reply};
    reply[at % reply.size()] = others[pick % others.size()];
    std::vector<StoredSeries> native;
    try {
      add_stored_series(reply, 100, native);
    } catch (const Error&) {
      return;
    }
    for (const StoredSeries& series : as_classic(native, "_bucket")) {
      for (const Point& point : series.points) RC_ASSERT(is_usable(point.value));
    }
  }));
}

}  // namespace
}  // namespace inferometer::remote
