#include <gmock/gmock.h>

#include "metrics/change.hpp"
#include "report/console.hpp"
#include "report/exports/csv.hpp"
#include "report/html/page.hpp"
#include "report/lifecycle_file.hpp"
#include "support/slot_server.hpp"

namespace inferometer::report {
namespace {

// 100 requests. The first `failures` fail, the next `slow` get 10 tokens a second, and the others 50.
std::vector<Record> users(int slow, int failures = 0) {
  std::vector<Record> records;
  for (int i = 0; i < 100; ++i) {
    const Duration gap = i < failures + slow ? 100ms : 20ms;
    records.push_back(i < failures ? failed_request(i * 1s, 1ms, "HTTP Error 500", "")
                                   : streamed_reply(i * 1s, {{50ms, 1}, {50ms + gap, 1}}, 200ms));
  }
  return records;
}

metrics::TargetResult speed_target(const std::string& target, const std::vector<Record>& records) {
  RunInfo info = run_of({at_rate(1, 100)});
  info.report.thresholds = {target};
  return sections_of(info, {records}).summary.thresholds.at(0);
}

TEST(SpeedOfUsers, HasAFloorUnderWhichFailuresRank) {
  const std::string target = "output_tokens_per_user.p5 > 30";
  EXPECT_EQ(speed_target(target, users(3)).value, 50);
  EXPECT_TRUE(speed_target(target, users(0, 3)).passed());
  // Neither 3% slow nor 3% failed would reach p5 alone.
  EXPECT_EQ(speed_target(target, users(3, 3)).value, 10);
  EXPECT_EQ(speed_target(target, users(0, 6)).obstacle, metrics::Obstacle::failures);
}

TEST(SpeedOfUsers, LimitsASearchByItsLowerBound) {
  const auto has_margin = [](const std::string& target) {
    std::vector<metrics::Attempt> attempts;
    for (const Record& record : users(10)) attempts.push_back(metrics::attempt_of(record));
    const metrics::TargetResult result = speed_target(target, users(10));
    EXPECT_TRUE(result.passed());
    EXPECT_TRUE(metrics::limits_load(result.target));
    return metrics::has_margin(result, attempts);
  };
  EXPECT_FALSE(has_margin("output_tokens_per_user.mean > 45"));  // The mean is 46.
  EXPECT_TRUE(has_margin("output_tokens_per_user.mean > 20"));
}

TEST(SpeedOfUsers, IsWorseWhenItFalls) {
  const auto results = [](int slow) {
    metrics::Results one{.successes = 100};
    std::vector<metrics::Attempt> attempts;
    for (const Record& record : users(slow)) attempts.push_back(metrics::attempt_of(record));
    one.attempts = metrics::source_of(attempts);
    return std::array{one};
  };
  const auto verdict = [&](int before, int after) {
    const auto changes = metrics::find_changes(results(before), results(after), {});
    const expr::Figure median = expr::parse_figure("output_tokens_per_user.median");
    return std::ranges::find(changes, median, &metrics::Change::figure)->verdict;
  };
  EXPECT_EQ(verdict(0, 100), metrics::ChangeVerdict::worse);
  EXPECT_EQ(verdict(100, 0), metrics::ChangeVerdict::better);
}

TEST(SpeedOfUsers, IsInEveryReport) {
  RunInfo info = run_of({at_rate(1, 100)});
  info.report.percentiles = {50};
  const RunSections sections = sections_of(info, {users(10)});
  EXPECT_THAT(console_text(info, sections, "", false),
              testing::ContainsRegex("Per user +50 tok/s at the median; slowest 5%: 10, slowest 1%: 10\n"));
  EXPECT_THAT(lifecycle_json(info, sections.summary),
              testing::ContainsRegex(R"("output_tokens_per_user": .\s+"mean": 46.0)"));
  EXPECT_THAT(stages_csv(info, sections), testing::HasSubstr("rate_basis,output_tokens_per_user_samples,"));
  EXPECT_THAT(stages_csv(info, sections), testing::HasSubstr(",100,46,50,10"));
  EXPECT_THAT(html::run_page(info, sections), testing::HasSubstr("Output for each user"));
}

TEST(SecondToken, IsInEveryReportAndTakesTargets) {
  RunInfo info = run_of({at_rate(1, 100)});
  info.report.percentiles = {50};
  const RunSections sections = sections_of(info, {users(10)});
  EXPECT_THAT(console_text(info, sections, "", false),
              testing::ContainsRegex(".TTST. +28.0 +20.0 +100.0 +100.0 +100.0 +100\n"));
  EXPECT_THAT(lifecycle_json(info, sections.summary),
              testing::ContainsRegex(R"("time_to_second_token": .\s+"mean": 0.028,)"));
  EXPECT_THAT(stages_csv(info, sections), testing::HasSubstr("ttst_mean_s,ttst_p50_s,ttst_max_s"));
  EXPECT_THAT(stages_csv(info, sections), testing::HasSubstr(",100,0.028,0.02,0.1"));
  EXPECT_THAT(html::run_page(info, sections), testing::HasSubstr("Time to second token"));
  EXPECT_TRUE(speed_target("ttst.p95 < 30ms", users(3)).passed());
  EXPECT_EQ(speed_target("time_to_second_token.p95 < 30ms", users(3, 3)).value, 0.1);
}

}  // namespace
}  // namespace inferometer::report
