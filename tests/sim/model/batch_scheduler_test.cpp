#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "sim/model/bench.hpp"

namespace inferometer::sim {
namespace {

using testing::ElementsAre;

// A step takes 10 ms, plus 1 ms for each decoder and 0.1 ms for each prompt token.
SchedulerSettings engine(std::int64_t token_budget = 1000, std::int64_t blocks = 1000) {
  const StepCost cost{.overhead = 0.01, .per_prefill_token = 1e-4, .per_decode_token = 1e-3};
  return {.cache = {.blocks = blocks, .keeps_prefixes = true},
          .batching = Batching{.cost = cost, .token_budget = token_budget}};
}

Duration last_gap(const SchedulerSettings& settings, int streams, std::int64_t prompt) {
  Bench bench{settings};
  for (int i = 0; i < streams; ++i) bench.submit(0ms, 2, prompt);
  bench.run();
  return bench.probes[0].times[1] - bench.probes[0].times[0];
}

TEST(Batching, DecodingSlowsWithTheBatchAndTheContext) {
  EXPECT_EQ(last_gap(engine(), 1, 9), 11ms);
  EXPECT_EQ(last_gap(engine(), 20, 9), 30ms);
  SchedulerSettings settings = engine();
  settings.batching->cost.per_context_token = 1e-5;
  EXPECT_EQ(last_gap(settings, 2, 9), 12'200us);
  EXPECT_EQ(last_gap(settings, 2, 499), 22ms);
}

TEST(Batching, ALongPromptStallsARunningStreamAndTheBudgetTradesThatAgainstItsTtft) {
  const auto times_with = [](std::int64_t budget) {
    Bench bench{engine(budget)};
    bench.submit(0ms, 5, 10);
    bench.submit(15ms, 1, 900);
    bench.run();
    return std::pair{bench.probes[0].times, bench.probes[1].times.at(0)};
  };
  EXPECT_THAT(times_with(1000), testing::Pair(ElementsAre(11ms, 22ms, 123ms, 134ms, 145ms), 123ms));
  EXPECT_THAT(times_with(301), testing::Pair(ElementsAre(11ms, 22ms, 63ms, 104ms, 145ms), 145ms));
}

TEST(Batching, MemorySetsAKnee) {
  const auto last_start = [](int streams) {
    Bench bench{engine(1000, 16)};  // Four sequences of 64 tokens.
    for (int i = 0; i < streams; ++i) bench.submit(0ms, 15, 50);
    bench.run();
    return bench.probes.back().times.front();
  };
  EXPECT_EQ(last_start(3), 25ms);
  EXPECT_EQ(last_start(4), 30ms);
  EXPECT_EQ(last_start(5), 30ms + 14 * 14ms + 15ms);
}

TEST(Batching, TheNewestIsPreemptedAndRecomputesWhatWasEvicted) {
  Bench bench{engine(1000, 4)};
  const Probe& older = bench.submit(0ms, 4, 31, text(1, 2));
  const Probe& newer = bench.submit(0ms, 4, 31, text(2, 2));
  bench.run();
  // Its 33rd token needs a third block, and takes the second of the other's.
  EXPECT_THAT(older.times, ElementsAre(16'200us, 28'200us, 39'200us, 50'200us));
  EXPECT_THAT(newer.times, ElementsAre(16'200us, 28'200us, 50'200us + 11'700us, 72'900us));
  EXPECT_EQ(newer.admission.cached_tokens, 0);
  EXPECT_EQ(bench.scheduler->statistics().preemptions, 1);
}

TEST(Batching, ACachedPrefixCutsTheTtftButNeverSkipsTheLastToken) {
  Bench bench{engine()};
  const Probe& cold = bench.submit(0s, 1, 800, text(1, 50));
  const Probe& same = bench.submit(1s, 1, 800, text(1, 50));
  const Probe& longer = bench.submit(2s, 1, 810, text(1, 50));
  bench.run();
  EXPECT_THAT(cold.times, ElementsAre(90ms));
  EXPECT_EQ(same.admission.cached_tokens, 784);
  EXPECT_THAT(same.times, ElementsAre(1s + 11'600us));
  EXPECT_EQ(longer.admission.cached_tokens, 800);
}

TEST(Batching, ACancelledSequenceFreesItsMemoryForTheNextStep) {
  Bench bench{engine(1000, 4)};
  Probe& gone = bench.submit(0ms, 10, 50);
  const Probe& next = bench.submit(0ms, 1, 50);
  bench.scheduler->advance(at(20ms));
  bench.scheduler->cancel(gone, at(20ms));
  bench.run();
  EXPECT_THAT(gone.totals, ElementsAre(1));
  EXPECT_EQ(next.admitted, at(26ms));
}

TEST(Batching, SpeculationGivesTheExpectedTokensAStep) {
  SchedulerSettings settings = engine(1000, 10'000);
  settings.batching->draft_tokens = 3;
  settings.batching->acceptance = 0.5;
  Bench bench{settings};
  const Probe& probe = bench.submit(0ms, 30'000, 10);
  bench.run();
  EXPECT_NEAR(30'000.0 / static_cast<double>(probe.totals.size()), 1.875, 0.03);
  EXPECT_EQ(probe.times[1] - probe.times[0], 14ms);
  EXPECT_EQ(probe.totals.back(), 30'000);
}

RC_GTEST_PROP(Batching, EverySequenceEndsAtTheSameTimeHoweverLateItRuns, ()) {
  SchedulerSettings settings = engine(*rc::gen::inRange(1, 200), *rc::gen::inRange(8, 30));
  settings.slots = *rc::gen::inRange(1, 8);
  settings.batching->draft_tokens = *rc::gen::inRange(0, 3);
  settings.batching->acceptance = 0.6;
  Bench punctual{settings};
  Bench late{settings};
  std::vector<std::int64_t> lengths;
  for (int left = *rc::gen::inRange(1, 20); left > 0; --left) {
    const Demand demand{.arrival = at(*rc::gen::inRange(0, 500) * 1ms),
                        .prompt_tokens = *rc::gen::inRange(1, 64),
                        .output_tokens = lengths.emplace_back(*rc::gen::inRange(1, 64)),
                        .adapter = *rc::gen::element<std::string>("", "a", "b"),
                        .blocks = text(*rc::gen::inRange(0U, 3U), 8)};
    punctual.submit(demand);
    late.submit(demand);
  }
  punctual.run();
  late.scheduler->advance(at(1h));
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    RC_ASSERT(punctual.probes[i].totals.back() == lengths[i]);
    RC_ASSERT(late.probes[i].totals == std::vector{lengths[i]});
    RC_ASSERT(late.probes[i].times[0].count() == punctual.probes[i].times[0].count());
  }
  RC_ASSERT(late.scheduler->statistics().request_time.sum ==
            punctual.scheduler->statistics().request_time.sum);
  RC_ASSERT(late.scheduler->cache_usage() == 0.0);
}

}  // namespace
}  // namespace inferometer::sim
