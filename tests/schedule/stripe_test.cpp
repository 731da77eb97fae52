#include "schedule/stripe.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace inferometer::schedule {
namespace {

std::vector<std::uint64_t> owned(const Stripe& stripe, std::uint64_t total) {
  std::vector<std::uint64_t> numbers;
  for (std::uint64_t number = 0; number < total; ++number) {
    if (stripe.owns(number)) numbers.push_back(number);
  }
  return numbers;
}

TEST(Stripe, AnOpenLoopIsDealtOutInTurnWhateverItsCap) {
  EXPECT_THAT(owned({Shard{1, 3}, std::nullopt, false}, 9), testing::ElementsAre(1, 4, 7));
  EXPECT_THAT(owned({Shard{1, 3}, 4, false}, 9), testing::ElementsAre(1, 4, 7));
}

TEST(Stripe, AClosedLoopIsDealtOutBySlot) {
  EXPECT_THAT(owned({Shard{0, 3}, 4, true}, 8), testing::ElementsAre(0, 3, 4, 7));
  EXPECT_THAT(owned({Shard{1, 3}, 4, true}, 8), testing::ElementsAre(1, 5));
  EXPECT_THAT(owned({Shard{2, 3}, 2, true}, 8), testing::IsEmpty());
}

TEST(Stripe, EachNumberHasOneOwnerAndEachOwnerASlot) {
  EXPECT_TRUE(rc::check([](bool sets_pace) {
    const auto count = *rc::gen::inRange<std::uint32_t>(1, 9);
    const auto limit = *rc::gen::inRange<std::int64_t>(1, 20);
    const auto total = *rc::gen::inRange<std::uint64_t>(0, 70);
    std::vector<int> owners(total);
    for (std::uint32_t rank = 0; rank < count; ++rank) {
      const Stripe stripe{Shard{rank, count}, limit, sets_pace};
      const std::vector<std::uint64_t> numbers = owned(stripe, total);
      RC_ASSERT(stripe.share(total) == numbers.size());
      RC_ASSERT(stripe.is_empty() == (stripe.slots(limit) == 0));
      for (std::int64_t slot = 0; const std::uint64_t number : numbers) {
        ++owners[number];
        RC_ASSERT(stripe.place_of(slot) == static_cast<std::int64_t>(number));
        ++slot;
      }
    }
    RC_ASSERT(owners == std::vector<int>(total, 1));
  }));
}

}  // namespace
}  // namespace inferometer::schedule
