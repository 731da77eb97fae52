#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/recorder.hpp"
#include "engine/request_queue.hpp"
#include "engine/slots.hpp"
#include "tokenizer/builtin.hpp"

namespace inferometer::engine {
namespace {

using testing::ElementsAre;

constexpr Instant start{100s};

std::vector<Duration> take_all(Slots& slots) {
  std::vector<Duration> times;
  for (; slots.free_since(); slots.occupy()) times.push_back(*slots.free_since() - start);
  return times;
}

TEST(Slots, SharesAddUpToTheConcurrencyOnAnyNumberOfThreads) {
  for (const int threads : {1, 3, 32, 40}) {
    std::size_t total = 0;
    for (int thread = 0; thread < threads; ++thread) {
      Slots slots{{}, {.concurrency = 32}, start, thread, threads};
      total += take_all(slots).size();
    }
    EXPECT_EQ(total, 32) << threads;
  }
}

TEST(Slots, RampUpSpreadsTheFirstRequestsButAFreedSlotIsDueAtOnce) {
  Slots slots{{.ramp_up = 4s}, {.concurrency = 4}, start, 0, 1};
  slots.occupy();
  slots.release(start + 300ms);
  EXPECT_THAT(take_all(slots), ElementsAre(300ms, 1s, 2s, 3s));
}

TEST(Slots, ATimedLoopStartsNothingAfterItsEnd) {
  Slots slots{{}, {.concurrency = 2, .duration = 10s}, start, 0, 1};
  take_all(slots);
  slots.release(start + 9s);
  slots.release(start + 10s);
  EXPECT_THAT(take_all(slots), ElementsAre(9s));
}

TEST(Slots, AnOpenLoopIsHeldOnlyByAWrittenCap) {
  Slots capped{{.max_in_flight = 5}, {.rate = 1}, start, 0, 2};
  EXPECT_EQ(take_all(capped).size(), 3);
  Slots free{{}, {.rate = 1}, start, 0, 1};
  for (int i = 0; i < 100'000; ++i) free.occupy();
  EXPECT_TRUE(free.free_since());
}

std::unique_ptr<Prepared> request(const std::string& bytes) {
  return std::make_unique<Prepared>(Prepared{.bytes = bytes});
}

TEST(RequestQueue, KeepsTheReservedOrderAndWakesWhoeverFoundItEmpty) {
  RequestQueue queue{{.count = 8, .bytes = 100}};
  int woken = 0;
  const std::function<void()> wake = [&] { ++woken; };
  const std::uint64_t first = *queue.reserve();
  const std::uint64_t second = *queue.reserve();
  queue.close_at(*queue.reserve());

  queue.put(second, request("second"));
  const RequestQueue::Taken early = queue.take(wake);
  EXPECT_FALSE(early.request || early.ended);
  queue.put(first, request("first"));

  EXPECT_EQ(woken, 1);
  EXPECT_EQ(queue.take(wake).request->bytes, "first");
  EXPECT_EQ(queue.take(wake).request->bytes, "second");
  EXPECT_TRUE(queue.take(wake).ended);
  EXPECT_FALSE(queue.reserve());
}

TEST(RequestQueue, AFullQueueIsHeadStartEnough) {
  RequestQueue queue{{.count = 8, .bytes = 4}};
  EXPECT_FALSE(queue.wait_for_head_start(5, 0s));
  queue.put(*queue.reserve(), request("large"));
  EXPECT_TRUE(queue.wait_for_head_start(5, 0s));
}

Record recorded(std::uint64_t index, std::optional<std::int64_t> server_count,
                const std::optional<Tokenizer>& tokenizer = tokenizer::builtin()) {
  return Recorder{{}, tokenizer}.complete({.record = {.id = {.index = index}},
                                           .reply = {.text = "one two three four",
                                                     .chunks = {{1ms}, {2ms}},
                                                     .chunk_ends = {3, 18},
                                                     .usage = {.completion_tokens = server_count}}});
}

TEST(Recorder, ChunksNeverHoldMoreTokensThanTheServerCounted) {
  EXPECT_THAT(recorded(101, 3).chunks, ElementsAre(Chunk{1ms, 1}, Chunk{2ms, 2}));
  EXPECT_THAT(recorded(101, 1).chunks, ElementsAre(Chunk{1ms, 1}, Chunk{2ms, 1}));
}

TEST(Recorder, WithoutATokenizerTheServersCountIsSpreadByLength) {
  EXPECT_THAT(recorded(101, 7, std::nullopt).chunks, ElementsAre(Chunk{1ms, 2}, Chunk{2ms, 5}));
}

TEST(Recorder, WithoutATokenizerACountTooHighForTheTextLeavesThePaceUnknown) {
  EXPECT_EQ(recorded(101, 16, std::nullopt).paced_from, 2);
}

TEST(Recorder, TokenizesChunksUnlessUsageShowsATokenEach) {
  EXPECT_THAT(recorded(101, 5).chunks, ElementsAre(Chunk{1ms, 1}, Chunk{2ms, 3}));
  EXPECT_EQ(recorded(101, std::nullopt).client_output_tokens, 4);
  EXPECT_THAT(recorded(101, 2).chunks, ElementsAre(Chunk{1ms, 1}, Chunk{2ms, 1}));
  EXPECT_EQ(recorded(101, 2).client_output_tokens, std::nullopt);
}

TEST(Recorder, ChecksASampleOfTheRepliesThatItTrusts) { EXPECT_EQ(recorded(120, 2).client_output_tokens, 4); }

}  // namespace
}  // namespace inferometer::engine
