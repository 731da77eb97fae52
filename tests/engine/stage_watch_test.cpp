#include "engine/control/stage_watch.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "support/records.hpp"

namespace inferometer::engine {
namespace {

struct Stopped {
  StopReason reason;
  std::uint64_t ended;
};

// Plays 1,000 requests, one every 50 ms, with the given latency for each.
std::optional<Stopped> watch(const Plan& plan, const std::function<Duration(int)>& latency) {
  const StagePlan stage{.rate = 20, .num_requests = 1000, .duration = 50s};
  std::vector<Record> records;
  for (int i = 0; i < 1000; ++i) {
    records.push_back(streamed_reply(50ms * i, {{latency(i), 1}}, latency(i)));
    records.back().id.index = static_cast<std::uint64_t>(i);
  }
  std::ranges::stable_sort(records, {}, &Record::end);
  StageWatch watch{plan, stage, stage.num_requests};
  Progress progress;
  for (const Record& record : records) {
    watch.add(record);
    progress.elapsed = record.end;
    progress.started = std::min<std::uint64_t>(static_cast<std::uint64_t>(record.end / 50ms) + 1, 1000);
    ++progress.succeeded;
    if (const auto reason = watch.check(progress)) return Stopped{*reason, progress.succeeded};
  }
  return std::nullopt;
}

Plan searching_for(const char* target) {
  Plan plan;
  plan.load.search.emplace();
  plan.report.thresholds = {target};
  return plan;
}

TEST(StageWatch, EndsAPointOnlyOnceItsTargetIsOutOfReach) {
  const Plan plan = searching_for("ttft.p95 < 30ms");
  const Stopped stopped = watch(plan, [](int) { return 40ms; }).value();
  EXPECT_EQ(stopped.reason, StopReason::hopeless);
  EXPECT_EQ(stopped.ended, 52);
  EXPECT_FALSE(watch(plan, [](int i) { return i < 49 ? 40ms : 10ms; }));
  EXPECT_EQ(watch(searching_for("ttft.mean < 10ms"), [](int) { return 45ms; })->ended, 223);
}

TEST(StageWatch, TellsAGrowingQueueFromAServerThatFillsUpOrStallsOnce) {
  Plan plan;
  plan.load.on_overload = OnOverload::stop_stage;
  const Stopped stopped = watch(plan, [](int i) { return 200ms + 25ms * i; }).value();
  EXPECT_EQ(stopped.reason, StopReason::overloaded);
  EXPECT_LT(stopped.ended, 100);
  EXPECT_FALSE(watch(plan, [](int i) { return std::min<Duration>(2s + 50ms * i, 6s); }));
  EXPECT_FALSE(watch(plan, [](int i) { return i >= 100 && i < 160 ? 200ms + 50ms * (160 - i) : 200ms; }));
}

TEST(StageWatch, NeedsMoreRequestsForMorePrecision) {
  const auto needed = [](double within) {
    Plan plan;
    plan.load.until_precise = {"ttft.median", within};
    const auto latency = [](int i) {
      return from_seconds(0.02 + 0.02 * Rng{7}.fork(static_cast<Seed>(i)).uniform());
    };
    const auto stopped = watch(plan, latency);
    return stopped ? stopped->ended : 1000;
  };
  EXPECT_EQ(needed(0.2), 120);
  EXPECT_GT(needed(0.04), 200);
  EXPECT_EQ(needed(0.001), 1000);
}

}  // namespace
}  // namespace inferometer::engine
