#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/live/recorder.hpp"
#include "engine/live/request_queue.hpp"
#include "tokenizer/builtin.hpp"

namespace inferometer::engine {
namespace {

using testing::ElementsAre;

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
  Finished finished{.request = std::make_unique<Prepared>(Record{.id = {.index = index}}),
                    .reply = {.text = "one two three four",
                              .chunks = {{1ms}, {2ms}},
                              .chunk_ends = {3, 18},
                              .usage = {.completion_tokens = server_count}}};
  return Recorder{{}, tokenizer}.complete(finished);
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
