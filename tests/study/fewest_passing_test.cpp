#include <gtest/gtest.h>

#include <set>

#include "study/size/trials.hpp"

namespace inferometer::study {
namespace {

TEST(FewestPassing, FindsTheEdgeFromAnyGuessWithoutTryingACountTwice) {
  constexpr std::int64_t most = 40;
  for (std::int64_t needed = 1; needed <= most + 1; ++needed) {
    for (std::int64_t guess = 0; guess <= most + 1; ++guess) {
      std::set<std::int64_t> tried;
      const auto found = fewest_passing(guess, most, [&](std::int64_t count) {
        EXPECT_TRUE(count >= 1 && count <= most && tried.insert(count).second) << count;
        return count >= needed;
      });
      EXPECT_EQ(found, needed <= most ? std::optional{needed} : std::nullopt);
      EXPECT_LE(tried.size(), guess == needed ? 2 : 12);
    }
  }
}

}  // namespace
}  // namespace inferometer::study
