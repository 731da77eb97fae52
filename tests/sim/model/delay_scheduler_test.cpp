#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>

#include "sim/model/bench.hpp"

namespace inferometer::sim {
namespace {

using testing::ElementsAre;

// The first token takes 100 ms and each later one 10 ms.
SchedulerSettings limits(std::int64_t slots, std::int64_t queue_length = 100) {
  return {
      .slots = slots, .queue_length = queue_length, .delays = {.prefill = {100ms}, .inter_token = {10ms}}};
}

// Room for 8 blocks of 16 tokens. A prompt token that is not cached takes 1 ms.
SchedulerSettings with_cache() {
  SchedulerSettings settings = limits(4);
  settings.cache = {.blocks = 8, .keeps_prefixes = true};
  settings.delays.prefill = {.per_token = 1ms};
  return settings;
}

TEST(Delays, LatenessBunchesTokensWithoutMovingLaterDeadlines) {
  Bench bench{limits(1, 0)};
  const Probe& probe = bench.submit(5ms, 5);
  bench.scheduler->advance(at(104ms));
  EXPECT_EQ(bench.scheduler->next_deadline(), at(105ms));
  bench.scheduler->advance(at(105ms));
  bench.scheduler->advance(at(133ms));
  EXPECT_EQ(bench.scheduler->next_deadline(), at(135ms));
  bench.scheduler->advance(at(1s));
  EXPECT_THAT(probe.totals, ElementsAre(1, 3, 5));
  EXPECT_EQ(bench.scheduler->next_deadline(), Instant::max());
}

// When a server would wake, in µs, for two replies of three tokens beside others whose tokens come much
// later.
std::vector<std::int64_t> wakings(Duration gap, Duration apart, int others, bool bunches = true) {
  Bench bench{{.delays = {.prefill = {.per_token = 1ms}, .inter_token = {gap}}, .bunches_tokens = bunches}};
  for (int other = 0; other < others; ++other) bench.submit(0ms, 1, 5000);
  bench.submit(0ms, 3, 100);
  bench.submit(apart, 3, 100);
  bench.scheduler->advance(at(apart));
  std::vector<std::int64_t> times;
  while (bench.scheduler->next_waking() < at(1s)) {
    times.push_back(bench.scheduler->next_waking().time_since_epoch() / 1us);
    bench.scheduler->advance(bench.scheduler->next_waking());
  }
  return times;
}

TEST(Delays, OnlyATokenInTheMiddleOfAReplyWaitsToShareAWaking) {
  EXPECT_THAT(wakings(20ms, 10us, 198), ElementsAre(100'000, 100'010, 120'000, 120'500, 140'000, 140'010));
  EXPECT_THAT(wakings(1ms, 10us, 8), ElementsAre(100'000, 100'010, 101'000, 101'050, 102'000, 102'010));
}

TEST(Delays, NoTokenWaitsLongAfterAnotherOrUnderLightLoadOrUnasked) {
  EXPECT_THAT(wakings(20ms, 600us, 198), ElementsAre(100'000, 100'600, 120'000, 120'600, 140'000, 140'600));
  const auto on_time = ElementsAre(100'000, 100'010, 120'000, 120'010, 140'000, 140'010);
  EXPECT_THAT(wakings(20ms, 10us, 197), on_time);
  EXPECT_THAT(wakings(20ms, 10us, 198, false), on_time);
}

TEST(Delays, WaitersStartInOrderOfArrivalUntilTheQueueIsFull) {
  Bench bench{limits(1, 2)};
  bench.submit(0ms, 3);
  const Probe& later = bench.submit(2ms, 1);
  const Probe& earlier = bench.submit(1ms, 2);
  const Probe& refused = bench.submit(3ms, 1);
  bench.scheduler->advance(at(1s));
  EXPECT_THAT(bench.accepted, ElementsAre(true, true, true, false));
  EXPECT_EQ(earlier.admitted, at(120ms));
  EXPECT_EQ(later.admitted, at(230ms));
  EXPECT_EQ(refused.admitted, std::nullopt);
}

TEST(Delays, ARequestReadLateDoesNotStartBeforeItsSlotWasFree) {
  Bench bench{limits(1, 1)};
  bench.submit(0ms, 1);
  bench.scheduler->advance(at(110ms));
  const Probe& probe = bench.submit(90ms, 1);
  bench.scheduler->advance(at(110ms));
  EXPECT_EQ(probe.admitted, at(100ms));
}

TEST(Delays, CancellingFreesASlotOrAPlaceInTheQueue) {
  Bench bench{limits(1, 2)};
  Probe& running = bench.submit(0ms, 100);
  Probe& gone = bench.submit(1ms, 1);
  const Probe& next = bench.submit(2ms, 1);
  bench.scheduler->advance(at(100ms));
  bench.scheduler->cancel(gone, at(101ms));
  bench.scheduler->cancel(running, at(102ms));
  bench.scheduler->cancel(running, at(103ms));
  const Probe& last = bench.submit(104ms, 1);
  bench.scheduler->advance(at(10s));
  EXPECT_THAT(running.totals, ElementsAre(1));
  EXPECT_EQ(gone.admitted, std::nullopt);
  EXPECT_EQ(next.admitted, at(102ms));
  EXPECT_EQ(last.admitted, at(202ms));
}

TEST(Delays, LoadSlowsThePrefillAndEachToken) {
  SchedulerSettings settings = limits(5);
  settings.delays.prefill = {.fixed = 30ms, .per_token = 250us};
  settings.delays.factor_under_load = 2;
  Bench bench{settings};
  bench.submit(0ms, 1000);
  bench.submit(0ms, 1000);
  const Probe& third = bench.submit(0ms, 2, 800);
  bench.run();
  EXPECT_THAT(third.times, ElementsAre(345ms, 360ms));
}

TEST(Delays, ATransferTakesThePlaceOfThePrefill) {
  SchedulerSettings settings = limits(1);
  settings.delays.transfer = {.per_token = 10us};
  Bench bench{settings};
  const Probe& probe = bench.submit({.prompt_tokens = 700, .received_tokens = 700});
  bench.run();
  EXPECT_THAT(probe.times, ElementsAre(7ms));
}

TEST(Delays, GapsHaveTheirMeanAndSpread) {
  SchedulerSettings settings = limits(1);
  settings.delays.inter_token = {900us, 200us};
  Bench bench{settings};
  const Probe& probe = bench.submit(0ms, 10'001);
  bench.run();
  double squares = 0;
  for (std::size_t i = 1; i < probe.times.size(); ++i) {
    const Duration off = probe.times[i] - probe.times[i - 1] - 900us;
    ASSERT_LE(abs(off), 630us);
    squares += std::pow(to_seconds(off), 2);
  }
  EXPECT_NEAR(to_seconds(probe.times.back() - 100ms), 9, 0.1);
  EXPECT_NEAR(std::sqrt(squares / 10'000), 200e-6, 10e-6);
}

TEST(Delays, AnAdapterWaitsForAPlaceWhileLoadedOnesPassIt) {
  Bench bench{limits(2)};
  bench.submit({.arrival = at(0ms), .adapter = "a"});
  const Probe& other = bench.submit({.arrival = at(1ms), .adapter = "b"});
  const Probe& same = bench.submit({.arrival = at(2ms), .adapter = "a"});
  const Probe& base = bench.submit(3ms, 1);
  bench.scheduler->advance(at(50ms));
  EXPECT_THAT(bench.scheduler->queue().running_adapters(), ElementsAre("a"));
  EXPECT_THAT(bench.scheduler->queue().waiting_adapters(), ElementsAre("b"));
  bench.run();
  EXPECT_EQ(same.admitted, at(2ms));
  EXPECT_EQ(base.admitted, at(100ms));
  EXPECT_EQ(other.admitted, at(102ms));
}

TEST(Delays, TheCacheSkipsWholeBlocksAndEvictsTheTailOfTheOldest) {
  Bench bench{with_cache()};
  bench.submit(0s, 1, 70, text(1, 4));
  const Probe& warm = bench.submit(1s, 1, 70, text(1, 4));
  bench.submit(2s, 1, 80, text(2, 5));
  const Probe& cut = bench.submit(3s, 1, 70, text(1, 4));
  bench.run();
  EXPECT_THAT(warm.times, ElementsAre(1006ms));
  EXPECT_EQ(cut.admission.cached_tokens, 48);
  EXPECT_EQ(bench.scheduler->statistics().cache_queries, 290);
  EXPECT_EQ(bench.scheduler->statistics().cache_hits, 112);
}

TEST(Delays, APromptIsTurnedAwayForLackOfRoomOrOfHits) {
  Bench bench{with_cache()};
  bench.submit(0ms, 1, 96, text(1, 6));
  const Probe& sharer = bench.submit(1ms, 100, 112, text(1, 7));
  const Probe& stranger = bench.submit(2ms, 1, 32, text(2, 2));
  const Probe& picky =
      bench.submit({.arrival = at(3ms), .prompt_tokens = 16, .blocks = text(3, 1), .hit_threshold = 0.5});
  bench.run();
  EXPECT_EQ(sharer.admission.cached_tokens, 96);
  EXPECT_EQ(stranger.admission.answer, Answer::no_room);
  EXPECT_EQ(picky.admission.answer, Answer::too_few_hits);
  EXPECT_TRUE(stranger.totals.empty());
}

RC_GTEST_PROP(Delays, AdmitsAsAQueueWithThatManyServersWouldHoweverOftenItRuns, ()) {
  const auto slots = *rc::gen::inRange<std::size_t>(1, 5);
  Bench bench{limits(static_cast<std::int64_t>(slots), 1000)};
  std::vector<Duration> free_at(slots);
  std::vector<std::pair<Instant, std::int64_t>> expected;
  Duration time{};
  for (int left = *rc::gen::inRange(1, 40); left > 0; --left) {
    time += *rc::gen::inRange(0, 200) * 1ms;
    const std::int64_t tokens = *rc::gen::inRange(1, 50);
    bench.submit(time, tokens);
    if (*rc::gen::arbitrary<bool>()) bench.scheduler->advance(at(time));
    Duration& slot = *std::ranges::min_element(free_at);
    expected.emplace_back(at(std::max(slot, time)), tokens);
    slot = std::max(slot, time) + 100ms + (tokens - 1) * 10ms;
  }
  bench.scheduler->advance(at(1h));
  for (std::size_t i = 0; i < expected.size(); ++i) {
    RC_ASSERT(bench.probes[i].admitted.value().time_since_epoch().count() ==
              expected[i].first.time_since_epoch().count());
    RC_ASSERT(bench.probes[i].totals.back() == expected[i].second);
  }
}

}  // namespace
}  // namespace inferometer::sim
