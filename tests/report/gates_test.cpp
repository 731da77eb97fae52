#include <gtest/gtest.h>

#include "report/search_report.hpp"
#include "report/tally.hpp"
#include "support/slot_server.hpp"

namespace inferometer::report {
namespace {

using metrics::Obstacle;
using metrics::TargetResult;
using metrics::Verdict;

// Spread over the stage.
std::vector<Record> failing(std::vector<Record> records, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    Record& record = records[i * records.size() / count];
    record = failed_request(record.start, 1ms, "HTTP Error 500", "");
  }
  return records;
}

TargetResult judged(const std::string& target, const std::vector<std::vector<Record>>& stages) {
  RunInfo info = run_of(std::vector(stages.size(), at_rate(1, 1)));
  info.report.thresholds = {target};
  return sections_of(info, stages).summary.thresholds.at(0);
}

TEST(Thresholds, TakeAFailureAsSlowerThanAnyLimit) {
  const std::vector<Record> records = SlotServer{}.serve(at_rate(30, 10));
  EXPECT_TRUE(judged("ttft.p95 < 200ms", {failing(records, 15)}).passed());
  EXPECT_EQ(judged("ttft.p95 < 200ms", {failing(records, 16)}).obstacle, Obstacle::failures);
  EXPECT_TRUE(judged("ttft.mean < 200ms", {failing(records, 3)}).passed());
  EXPECT_FALSE(judged("ttft.mean < 200ms", {failing(records, 4)}).passed());
  EXPECT_FALSE(judged("itl.max < 1h", {failing(records, 1)}).passed());

  // 3% are slow and 3% fail, and neither alone would reach p95.
  std::vector<Record> slow = records;
  for (std::size_t i = 1; i < 10; ++i) slow[i].end += 5s;
  EXPECT_TRUE(judged("latency.p95 < 2s", {slow}).passed());
  EXPECT_EQ(judged("latency.p95 < 2s", {failing(slow, 9)}).value, 6);
}

TEST(Thresholds, NeverPassOnAnInvalidRun) {
  const std::vector<Record> records = SlotServer{}.serve(at_rate(30, 10));
  EXPECT_EQ(judged("error_rate < 90%", {failing(records, 266)}).obstacle, Obstacle::invalid);
  EXPECT_EQ(judged("requests_per_sec > 1", {records, failing(records, 31)}).obstacle, Obstacle::invalid);
}

TEST(Thresholds, HoldEveryStageToLatencyAndTheBestToThroughput) {
  const SlotServer server{.slots = 8};
  const std::vector stages{server.serve(at_rate(2, 2000), Arrival::even), server.serve(at_rate(16, 10))};
  const TargetResult latency = judged("ttft.p95 < 200ms", stages);
  EXPECT_FALSE(latency.passed());
  EXPECT_EQ(latency.stage, 1);
  EXPECT_TRUE(judged("requests_per_sec > 7.5", stages).passed());
  EXPECT_FALSE(judged("requests_per_sec > 8.5", stages).passed());
  EXPECT_FALSE(judged("error_rate < 1%", {stages[0], failing(stages[1], 8)}).passed());
}

TEST(Sweep, IsNotInvalidForTheOverloadThatItSeeks) {
  const std::vector<Record> sound = SlotServer{}.serve(at_rate(10, 10));
  const std::vector<Record> refused = failing(sound, 50);
  RunInfo info = run_of(std::vector(3, at_rate(10, 10)));
  const auto verdict = [&](const std::vector<std::vector<Record>>& stages) {
    return sections_of(info, stages).summary.validity.verdict();
  };
  EXPECT_EQ(verdict({sound, sound, refused}), Verdict::invalid);
  info.saturation_rate = 10;
  EXPECT_EQ(verdict({sound, sound, refused}), Verdict::warning);
  EXPECT_EQ(verdict({sound, refused, sound}), Verdict::invalid);
  EXPECT_EQ(verdict({refused, refused, refused}), Verdict::invalid);
}

RunSections of_two_urls(std::vector<Record> first, const std::vector<Record>& second) {
  for (Record& record : first) record.tags.url = "a";
  for (const Record& record : second) first.emplace_back(record).tags.url = "b";
  return sections_of(run_of({at_rate(20, 10)}), {first});
}

TEST(Parts, AreJudgedByThemselvesAndTheRunFollowsTheWorst) {
  const StagePlan half = at_rate(10, 10);
  const std::vector<Record> sound = SlotServer{}.serve(half, Arrival::even);
  const RunSections queued = of_two_urls(sound, SlotServer{.slots = 5}.serve(half, Arrival::even));
  EXPECT_EQ(queued.parts[0].validity.verdict(), Verdict::valid);
  EXPECT_TRUE(queued.parts[1].validity.has("overloaded"));
  EXPECT_TRUE(queued.summary.validity.reasons.at(0).message.starts_with("URL b: "));
  EXPECT_NEAR(*queued.parts[0].figures.request_rate(), 10, 0.1);
  EXPECT_NEAR(*queued.parts[1].figures.request_rate(), 5, 0.1);
  EXPECT_NEAR(*queued.summary.figures.request_rate(), 15, 0.2);

  const RunSections refusing = of_two_urls(sound, failing(sound, 15));
  EXPECT_EQ(refusing.parts[0].validity.verdict(), Verdict::valid);
  EXPECT_EQ(refusing.summary.validity.verdict(), Verdict::invalid);
  EXPECT_EQ(of_two_urls(sound, {sound[3]}).summary.validity.verdict(), Verdict::valid);
}

double search_rate(const SlotServer& server, const std::string& target, Seed seed) {
  const StagePlan first = at_rate(3, 20);
  RunInfo info = run_of({first});
  info.report.thresholds = {target};
  info.load.search = {0.1, 100, 0.05, metrics::confirmation_stretch};
  Tally tally{info};
  std::vector<metrics::Point> points;
  for (std::uint32_t number = 0;; ++number) {
    for (const Record& record :
         server.serve(info.load.stages.back(), Arrival::scaled, metrics::seed_of_point(seed, number)))
      tally.add(in_stage(number, record));
    tally.close_through(number);
    points.push_back(point_of(info, *tally.stage(number)));
    const metrics::SearchState state = metrics::assess_search(info.load, points);
    if (!state.next) return state.best.value().value;
    const StagePlan next = metrics::stage_at(first, *state.next);
    info.load.stages.push_back(state.next_confirms ? metrics::confirmation_of(next, *info.load.search)
                                                   : next);
    info.results.push_back({.stage = number + 1});
  }
}

TEST(Search, AnswersWithALoadThatHoldsForTenTimesAsLong) {
  const SlotServer server{.slots = 8, .varies = true};
  int held = 0;
  for (const auto& [target, least] :
       {std::pair{"ttft.p95 < 500ms", 3.0}, {"ttft.p95 < 2s", 6.0}, {"ttft.p95 < 30s", 7.0}}) {
    for (Seed seed = 0; seed < 10; ++seed) {
      const double rate = search_rate(server, target, seed);
      EXPECT_LT(rate, 8.1) << target;
      EXPECT_GT(rate, least) << target;
      held +=
          judged(target, {server.serve(at_rate(rate, 200), Arrival::scaled, 1000 + seed)}).passed() ? 1 : 0;
    }
  }
  EXPECT_GE(held, 27);
}

}  // namespace
}  // namespace inferometer::report
