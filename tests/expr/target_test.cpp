#include "expr/target.hpp"

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace inferometer::expr {
namespace {

TEST(Target, ReadsFigureSignAndLimit) {
  const Target target = parse_target(" ttft.p99.9 <= 1.5s ");
  EXPECT_EQ(target.text, "ttft.p99.9 <= 1.5s");
  EXPECT_EQ(target.figure, (Figure{.metric = Metric::ttft, .percentile = 99.9}));
  EXPECT_EQ(target.comparison, Comparison::at_most);
  EXPECT_EQ(target.limit, 1.5);
  EXPECT_EQ(parse_target("TTFT.P95<200 ms").limit, 0.2);
  EXPECT_EQ(parse_target("error_rate < 1%").limit, 0.01);
  EXPECT_EQ(parse_target("goodput >= 0.99").limit, 0.99);
  EXPECT_EQ(parse_target("output_tokens_per_sec > 1e3").limit, 1000);
}

TEST(Target, OtherSpellingsHaveOneName) {
  EXPECT_EQ(figure_name(parse_figure("time_to_first_token.p50")), "ttft.median");
  EXPECT_EQ(figure_name(parse_figure("e2el.avg")), "request_latency.mean");
  EXPECT_EQ(figure_name(parse_figure("itl.p100")), "itl.max");
}

TEST(Target, OnlyAnInclusiveSignIsMetAtTheLimit) {
  EXPECT_TRUE(parse_target("error_rate <= 0.7%").is_met_by(7.0 / 1000));
  EXPECT_FALSE(parse_target("error_rate < 0.7%").is_met_by(7.0 / 1000));
  EXPECT_TRUE(parse_target("error_rate <= 0").is_met_by(0));
  EXPECT_TRUE(parse_target("goodput > 90%").is_met_by(0.91));
  EXPECT_FALSE(parse_target("goodput > 90%").is_met_by(0.9));
  EXPECT_FALSE(parse_target("goodput >= 90%").is_met_by(0.89));
}

TEST(Target, SaysWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{{"", "needs a metric"},
                                                               {"ttft.p95 = 1s", "needs a metric"},
                                                               {"tfft.p95 < 1s", "is not a metric"},
                                                               {"ttft < 1s", "needs a statistic"},
                                                               {"ttft.p101 < 1s", "is not a statistic"},
                                                               {"ttft.p95 < 200", "with a unit"},
                                                               {"ttft.p95 < 1 5ms", "with a unit"},
                                                               {"ttft.p95 < 1s < 2s", "with a unit"},
                                                               {"error_rate.p95 < 1%", "has no statistics"},
                                                               {"error_rate < 1", "is not a share"},
                                                               {"error_rate < 101%", "is not a share"},
                                                               {"requests_per_sec > nan", "is not a number"},
                                                               {std::string(201, 'x'), "at most 200 bytes"}};
  for (const auto& [text, problem] : cases) {
    EXPECT_THAT([&text = text] { parse_target(text); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(problem)))
        << text;
  }
}

TEST(Target, EveryMetricIsReadByItsName) {
  for (const MetricRow& row : metric_rows()) {
    const std::string name{row.name()};
    EXPECT_EQ(parse_figure(is_distribution(row.metric) ? name + ".mean" : name).metric, row.metric);
  }
}

}  // namespace
}  // namespace inferometer::expr
