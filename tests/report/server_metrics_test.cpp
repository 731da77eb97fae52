#include "report/server_metrics.hpp"

#include <gmock/gmock.h>

#include "metrics/server_figures.hpp"
#include "records/server_metrics_file.hpp"
#include "support/errors.hpp"
#include "support/temp_folder.hpp"

namespace inferometer::report {
namespace {

using metrics::ServerFigures;
using testing::HasSubstr;

ServerMetrics version_1() { return read_server_metrics({"tests/fixtures/server-metrics-v1", ""}).value(); }

TEST(ServerMetricsFile, Version1IsReadAndWrittenAgain) {
  const TempFolder folder;
  save_server_metrics({folder.path(), "p-"}, version_1());
  const ServerMetrics metrics = read_server_metrics({folder.path(), "p-"}).value();
  EXPECT_EQ(metrics.source, MetricsSource::prometheus);
  EXPECT_EQ(metrics.problems.size(), 1);
  EXPECT_TRUE(std::filesystem::exists(folder.path() / "p-stage_0_prometheus_metrics.json"));

  const ServerFigures figures{metrics, 0};
  EXPECT_EQ(figures.rate("requests"), 5);
  EXPECT_EQ(figures.gauge("queue_len").median, 2.5);
  EXPECT_EQ(figures.histogram("request_latency").mean, 1.25);
  EXPECT_DOUBLE_EQ(figures.histogram("request_latency").median.value(), 1 + 1.0 / 6);
  EXPECT_FALSE(figures.total("prompt_tokens"));
}

TEST(ServerMetricsFile, ANewerOrDamagedOneIsRefusedByName) {
  const TempFolder folder;
  const auto refusal = [&](const std::string& content) {
    return error_from([&] { records::read_server_metrics_file(folder.write("m.json", content)); });
  };
  EXPECT_THAT(refusal(R"({"format_version": 2})"), AllOf(HasSubstr("m.json"), HasSubstr("version 2")));
  ServerMetrics uneven = version_1();
  uneven.gauges[0].values.pop_back();
  EXPECT_THAT(refusal(records::to_json(uneven)), HasSubstr("differ in length"));
}

TEST(ServerFigures, TheSummaryLeavesOutThePauseBetweenStages) {
  ServerMetrics metrics = version_1();
  metrics.stages.push_back({.stage = 1, .start = 10s, .end = 13s, .counters = {{"requests", 40}}});
  metrics.gauges[0] = {"queue_len", {2000, 5000, 11000}, {2, 100, 4}};
  const ServerFigures figures{metrics, std::nullopt};
  EXPECT_EQ(figures.rate("requests"), 10);
  EXPECT_EQ(figures.gauge("queue_len").mean, 3);
}

TEST(ServerFigures, AQuantilePastTheLastBucketIsItsBoundAndAnEmptyHistogramHasNone) {
  ServerMetrics metrics = version_1();
  metrics.stages[0].histograms[0].count = 20;
  EXPECT_EQ(ServerFigures(metrics, 0).histogram("request_latency").p99, 2);
  metrics.stages[0].histograms[0].count = 0;
  EXPECT_FALSE(ServerFigures(metrics, 0).histogram("request_latency").mean);
}

}  // namespace
}  // namespace inferometer::report
