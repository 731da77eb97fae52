#include <gtest/gtest.h>

#include <set>

#include "report/tally.hpp"
#include "support/slot_server.hpp"

namespace inferometer::report {
namespace {

using metrics::Figures;
using metrics::RateBasis;

Figures figures_of(const StagePlan& stage, const std::vector<Record>& records) {
  return sections_of(run_of({stage}), {records}).summary.figures;
}

void expect_sustained(const SlotServer& server, const StagePlan& stage, double rate, double within) {
  for (Seed seed = 0; seed < 20; ++seed) {
    const Figures figures = figures_of(stage, server.serve(stage, Arrival::scaled, seed));
    SCOPED_TRACE(testing::Message{} << "seed " << seed << ", load " << metrics::load_of(stage));
    EXPECT_EQ(figures.pace.basis, RateBasis::sustained);
    EXPECT_NEAR(*figures.rate_of(Metric::output_tokens) / server.tokens, rate, within * rate);
  }
}

TEST(Throughput, OfAServerThatKeepsUpIsTheRateSent) {
  expect_sustained({.tokens = 50}, at_rate(20, 10), 20, 0.03);  // 13.3 with the drain.
  expect_sustained({.tokens = 50, .streams = false}, at_rate(20, 10), 20, 0.03);
  expect_sustained({.varies = true}, at_rate(200, 3), 200, 0.06);
}

TEST(Throughput, OfAnOverloadedServerIsItsCapacity) {
  for (const StagePlan& stage : {at_rate(10, 30), at_rate(24, 3), at_rate(1000, 0.1)}) {
    expect_sustained({.slots = 8}, stage, 8, 0.04);
    expect_sustained({.slots = 8, .streams = false}, stage, 8, 0.04);
    expect_sustained({.slots = 8, .varies = true}, stage, 8, 0.04);
  }
}

TEST(Throughput, OfAClosedLoopLeavesOutItsLastRound) {
  expect_sustained({}, {.concurrency = 10, .num_requests = 31}, 10, 1e-6);
  expect_sustained({.varies = true}, {.concurrency = 10, .num_requests = 60}, 10, 1e-6);
  expect_sustained({.slots = 8}, {.concurrency = 100, .num_requests = 100}, 8, 1e-6);
  expect_sustained({.slots = 8}, {.concurrency = 40, .num_requests = 300}, 8, 0.01);
}

TEST(Throughput, OfAClosedLoopIsNotRaisedByWavesOfSlowRequests) {
  std::multiset<Duration> free_at;
  for (int slot = 0; slot < 32; ++slot) free_at.insert(0s);
  std::vector<Record> records;
  for (std::uint64_t index = 0; *free_at.begin() < 10s; ++index) {
    const Duration life = index % 3 == 0 ? 3050ms : 50ms;
    records.push_back(streamed_reply(free_at.extract(free_at.begin()).value(), {{life}}, life));
    records.back().id.index = index;
    free_at.insert(records.back().end);
  }
  EXPECT_NEAR(*figures_of({.concurrency = 32, .duration = 10s}, records).request_rate(), 32 / 1.05, 0.5);
}

TEST(Throughput, OfAShortStageIsOverTheWholeRun) {
  const StagePlan burst = at_rate(20, 1);
  const Figures figures = figures_of(burst, SlotServer{}.serve(burst, Arrival::even));
  EXPECT_EQ(figures.pace.basis, RateBasis::whole_run);
  EXPECT_DOUBLE_EQ(*figures.request_rate(), 20 / 1.95);
}

TEST(Throughput, IsNotSetByOneRequestThatHangs) {
  for (const StagePlan& stage : {at_rate(100, 10), StagePlan{.concurrency = 100, .num_requests = 100}}) {
    std::vector<Record> records = SlotServer{}.serve(stage, Arrival::even);
    records.back().end += 30s;
    EXPECT_NEAR(*figures_of(stage, records).request_rate(), 99.5, 1);
    records.back() = failed_request(records.back().start, 30s, "TimeoutError", "");
    EXPECT_NEAR(*figures_of(stage, records).request_rate(), 99.5, 1);
  }
}

TEST(Throughput, OfAStageCutShortLeavesOutWhatWasCancelled) {
  const StagePlan stage = at_rate(16, 10);
  std::vector<Record> records = SlotServer{.slots = 8}.serve(stage);
  for (Record& record : records) {
    if (record.end > 10s)
      record = {.outcome = Outcome::cancelled, .due = record.due, .start = record.start, .end = 10s};
  }
  EXPECT_NEAR(*figures_of(stage, records).request_rate(), 8, 0.1);
}

TEST(Throughput, CountsTheTimeInWhichATimedLoopWasFrozen) {
  std::vector<Record> records = SlotServer{}.serve({.concurrency = 1, .num_requests = 4});
  records.push_back(failed_request(4s, 8s, "TimeoutError", ""));
  RunInfo info = run_of({{.concurrency = 1, .duration = 10s}});
  info.results[0].end = 12s;
  EXPECT_NEAR(*sections_of(info, {records}).summary.figures.request_rate(), 3.0 / 9, 1e-9);
}

TEST(Throughput, SeesAQueueThatHoldsOnlySomeOfTheRequests) {
  std::vector<Record> records = SlotServer{}.serve(at_rate(20, 10), Arrival::even);
  for (const Record& record : SlotServer{.slots = 5}.serve(at_rate(10, 10), Arrival::even))
    records.push_back(record);
  EXPECT_NEAR(*figures_of(at_rate(30, 10), records).request_rate(), 25, 0.3);
}

TEST(Throughput, OfSessionsLeavesOutThoseThatDrain) {
  // Four at a time for 8 s, in turns of 1 s. The last goes on alone for 3 s more.
  RunInfo info = run_of({{.sessions = SessionStagePlan{.concurrent = 4}}});
  info.has_sessions = true;
  Tally tally{info};
  for (std::uint64_t number = 0; number < 16; ++number) {
    SessionRecord session;
    session.started = true;
    session.start = session.end = 2s * (number / 4);
    for (int turn = 0; turn < (number == 15 ? 5 : 2); ++turn, session.end += 1s)
      tally.add(streamed_reply(session.end, {{1s}}, 1s));
    tally.add(session);
  }
  EXPECT_DOUBLE_EQ(*tally.sections().summary.figures.request_rate(), 4);
}

TEST(Throughput, CountsRepliesThatLackUsage) {
  const StagePlan stage = at_rate(20, 10);
  std::vector<Record> records = SlotServer{.varies = true}.serve(stage);
  const Figures counted = figures_of(stage, records);
  for (Record& record : records) {
    record.client_prompt_tokens.reset();
    if (record.chunks.size() > 10) record.usage = {};
  }
  const Section summary = sections_of(run_of({stage}), {records}).summary;
  EXPECT_EQ(summary.figures.total_tokens(), counted.total_tokens());
  EXPECT_EQ(summary.figures.rate_of(Metric::output_tokens), counted.rate_of(Metric::output_tokens));
  EXPECT_TRUE(summary.validity.has("usage_missing"));
}

TEST(Cost, IsAtTheSustainedRateOrByTheToken) {
  const StagePlan stage = at_rate(20, 10);
  std::vector<Record> records = SlotServer{.tokens = 50}.serve(stage, Arrival::even);
  for (Record& record : records) record.usage.cached_tokens = 4;
  const Figures figures = figures_of(stage, records);
  const expr::Figure cost{.metric = Metric::cost_per_million_output_tokens};
  EXPECT_NEAR(*value_of(cost, figures, {.hourly_price = 3.6}), 1, 1e-6);
  EXPECT_NEAR(*value_of(cost, figures, {.token_prices = TokenPrices{5, 2.5, 20}}),
              (6 * 5 + 4 * 2.5 + 50 * 20) / 50, 1e-9);
}

}  // namespace
}  // namespace inferometer::report
