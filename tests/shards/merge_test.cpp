#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>

#include "shards/overlap.hpp"
#include "shards/results.hpp"

namespace inferometer::shards {
namespace {

TEST(Overlap, FindsWhatCountingAtEveryMomentFinds) {
  EXPECT_TRUE(rc::check([](std::vector<std::pair<std::uint8_t, std::uint8_t>> spans) {
    std::ranges::sort(spans);  // Each is an end and a start.
    Overlap overlap{2};
    for (const auto& [end, start] : spans) overlap.add(Duration{start}, Duration{end});
    std::int64_t peak = 0;
    for (int at = 0; at < 256; ++at) {
      const auto is_open = [&](const auto& span) { return span.second <= at && at < span.first; };
      peak = std::max(peak, std::ranges::count_if(spans, is_open));
    }
    RC_ASSERT(overlap.finish() == peak);
  }));
}

StageResult ended(Status status, Duration end) {
  return {.status = status, .end = end, .cpu = 1s, .threads = 2};
}

Sharding marked(const std::vector<std::vector<StageResult>>& results) {
  Sharding sharding{.shards = std::vector<ShardInfo>(results.size(), {.joined = true})};
  mark_lost(sharding, results, 0);
  return sharding;
}

TEST(Results, AShardIsLostOnlyIfOthersWentOnWithoutIt) {
  const auto is_first_lost = [](const StageResult& first, const StageResult& second) {
    return marked({{first}, {second}}).shards[0].lost_in.has_value();
  };
  EXPECT_TRUE(is_first_lost(ended(Status::interrupted, 5s), ended(Status::completed, 6s)));
  EXPECT_TRUE(is_first_lost(ended(Status::interrupted, 5s), ended(Status::interrupted, 60s)));
  EXPECT_FALSE(is_first_lost(ended(Status::interrupted, 5s), ended(Status::interrupted, 6s)));
  EXPECT_FALSE(is_first_lost(ended(Status::interrupted, 5s), ended(Status::completed, 1s)));
  EXPECT_FALSE(is_first_lost(ended(Status::completed, 5s), ended(Status::completed, 60s)));
}

TEST(Results, AStageThatLacksAShardIsNotCompleted) {
  const std::vector<std::vector<StageResult>> results{
      {ended(Status::completed, 5s)}, {}, {ended(Status::completed, 6s)}};
  const StageResult whole = join_results(marked(results), results, 0).value();
  EXPECT_EQ(whole.status, Status::interrupted);
  EXPECT_EQ(whole.end, 6s);
  EXPECT_EQ(whole.cpu, 2s);
  EXPECT_EQ(whole.threads, 4);
}

}  // namespace
}  // namespace inferometer::shards
