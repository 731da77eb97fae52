#include "sim/scheduler.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <deque>

namespace inferometer::sim {
namespace {

using testing::ElementsAre;

Instant at(Duration time) { return Instant{time}; }

struct Probe final : Scheduler::Sequence {
  using Sequence::Sequence;
  void on_admitted(Instant time, Instant /*first_token_due*/) override { admitted = time; }
  void on_tokens_due(std::int64_t total) override { totals.push_back(total); }

  std::optional<Instant> admitted;
  std::vector<std::int64_t> totals;
};

// The first token takes 100 ms and each later one 10 ms.
struct Bench {
  Bench(std::int64_t slots, std::int64_t queue_length) : scheduler{{100ms, 10ms, slots, queue_length}} {}

  Probe& submit(Duration arrival, std::int64_t tokens, bool streamed = true) {
    Probe& probe = probes.emplace_back(scheduler);
    accepted.push_back(scheduler.submit(probe, {at(arrival), tokens, streamed}));
    return probe;
  }

  Scheduler scheduler;
  std::deque<Probe> probes;
  std::vector<bool> accepted;
};

TEST(Scheduler, LatenessBunchesTokensWithoutMovingLaterDeadlines) {
  Bench bench{1, 0};
  const Probe& probe = bench.submit(5ms, 5);
  bench.scheduler.advance(at(104ms));
  EXPECT_EQ(bench.scheduler.next_deadline(), at(105ms));
  bench.scheduler.advance(at(105ms));
  bench.scheduler.advance(at(133ms));
  EXPECT_EQ(bench.scheduler.next_deadline(), at(135ms));
  bench.scheduler.advance(at(1s));
  EXPECT_THAT(probe.totals, ElementsAre(1, 3, 5));
  EXPECT_EQ(bench.scheduler.next_deadline(), Instant::max());
}

TEST(Scheduler, AWholeReplyIsDueWithItsLastToken) {
  Bench bench{1, 0};
  const Probe& probe = bench.submit(0ms, 5, false);
  bench.scheduler.advance(at(139ms));
  EXPECT_EQ(bench.scheduler.next_deadline(), at(140ms));
  bench.scheduler.advance(at(140ms));
  EXPECT_THAT(probe.totals, ElementsAre(5));
}

TEST(Scheduler, WaitersStartInOrderOfArrivalUntilTheQueueIsFull) {
  Bench bench{1, 2};
  bench.submit(0ms, 3);
  const Probe& later = bench.submit(2ms, 1);
  const Probe& earlier = bench.submit(1ms, 2);
  const Probe& refused = bench.submit(3ms, 1);
  bench.scheduler.advance(at(1s));
  EXPECT_THAT(bench.accepted, ElementsAre(true, true, true, false));
  EXPECT_EQ(earlier.admitted, at(120ms));
  EXPECT_EQ(later.admitted, at(230ms));
  EXPECT_EQ(refused.admitted, std::nullopt);
}

TEST(Scheduler, ARequestReadLateDoesNotStartBeforeItsSlotWasFree) {
  Bench bench{1, 1};
  bench.submit(0ms, 1);
  bench.scheduler.advance(at(110ms));
  const Probe& probe = bench.submit(90ms, 1);
  bench.scheduler.advance(at(110ms));
  EXPECT_EQ(probe.admitted, at(100ms));
}

TEST(Scheduler, CancellingFreesASlotOrAPlaceInTheQueue) {
  Bench bench{1, 2};
  Probe& running = bench.submit(0ms, 100);
  Probe& gone = bench.submit(1ms, 1);
  const Probe& next = bench.submit(2ms, 1);
  bench.scheduler.advance(at(100ms));
  bench.scheduler.cancel(gone, at(101ms));
  bench.scheduler.cancel(running, at(102ms));
  bench.scheduler.cancel(running, at(103ms));
  const Probe& last = bench.submit(104ms, 1);
  bench.scheduler.advance(at(10s));
  EXPECT_THAT(running.totals, ElementsAre(1));
  EXPECT_EQ(gone.admitted, std::nullopt);
  EXPECT_EQ(next.admitted, at(102ms));
  EXPECT_EQ(last.admitted, at(202ms));
}

RC_GTEST_PROP(Scheduler, AdmitsAsAQueueWithThatManyServersWouldHoweverOftenItRuns, ()) {
  const auto slots = *rc::gen::inRange<std::size_t>(1, 5);
  Bench bench{static_cast<std::int64_t>(slots), 1000};
  std::vector<Duration> free_at(slots);
  std::vector<std::pair<Instant, std::int64_t>> expected;
  Duration time{};
  for (int left = *rc::gen::inRange(1, 40); left > 0; --left) {
    time += *rc::gen::inRange(0, 200) * 1ms;
    const std::int64_t tokens = *rc::gen::inRange(1, 50);
    bench.submit(time, tokens, *rc::gen::arbitrary<bool>());
    if (*rc::gen::arbitrary<bool>()) bench.scheduler.advance(at(time));
    Duration& slot = *std::ranges::min_element(free_at);
    expected.emplace_back(at(std::max(slot, time)), tokens);
    slot = std::max(slot, time) + 100ms + (tokens - 1) * 10ms;
  }
  bench.scheduler.advance(at(1h));
  for (std::size_t i = 0; i < expected.size(); ++i) {
    RC_ASSERT(bench.probes[i].admitted.value().time_since_epoch().count() ==
              expected[i].first.time_since_epoch().count());
    RC_ASSERT(bench.probes[i].totals.back() == expected[i].second);
  }
}

}  // namespace
}  // namespace inferometer::sim
