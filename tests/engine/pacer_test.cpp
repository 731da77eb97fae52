#include "engine/control/pacer.hpp"

#include <gmock/gmock.h>

#include <vector>

namespace inferometer::engine {
namespace {

using testing::ElementsAre;

std::vector<Duration> start_all(Pacer& pacer) {
  std::vector<Duration> times;
  for (; pacer.next(); pacer.on_start()) times.push_back(pacer.next()->due);
  return times;
}

TEST(Pacer, SharesAddUpToTheConcurrencyOnAnyNumberOfThreads) {
  for (const int threads : {1, 3, 32, 40}) {
    std::size_t total = 0;
    for (int thread = 0; thread < threads; ++thread) {
      Pacer pacer{{}, {.concurrency = 32}, {thread, threads}};
      total += start_all(pacer).size();
    }
    EXPECT_EQ(total, 32) << threads;
  }
}

TEST(Pacer, RampUpSpreadsTheFirstRequestsButAFreedSlotIsDueAtOnce) {
  Pacer pacer{{.ramp_up = 4s}, {.concurrency = 4}};
  pacer.on_start();
  pacer.on_end(300ms, true);
  EXPECT_THAT(start_all(pacer), ElementsAre(300ms, 1s, 2s, 3s));
}

TEST(Pacer, ATimedLoopStartsNothingAfterItsEnd) {
  Pacer pacer{{}, {.concurrency = 2, .duration = 10s}};
  start_all(pacer);
  pacer.on_end(9s, true);
  pacer.on_end(10s, true);
  EXPECT_THAT(start_all(pacer), ElementsAre(9s));
  EXPECT_FALSE(pacer.is_done());
  pacer.on_end(11s, true);
  EXPECT_TRUE(pacer.is_done());
}

TEST(Pacer, AnOpenLoopIsHeldOnlyByAWrittenCap) {
  Pacer capped{{.max_in_flight = 5}, {.rate = 1}, {0, 2}};
  EXPECT_EQ(start_all(capped).size(), 3);
  capped.on_end(7s, true);
  EXPECT_TRUE(capped.next(6s)->held);
  EXPECT_EQ(capped.next(6s)->due, 6s);
  EXPECT_FALSE(capped.next(8s)->held);
  Pacer free{{}, {.rate = 1}};
  for (int i = 0; i < 100'000; ++i) free.on_start();
  EXPECT_TRUE(free.next());
}

}  // namespace
}  // namespace inferometer::engine
