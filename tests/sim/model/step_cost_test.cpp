#include "sim/model/step_cost.hpp"

#include <gtest/gtest.h>

namespace inferometer::sim {
namespace {

StepLoad decoding(std::int64_t sequences, std::int64_t context) {
  StepLoad load;
  for (std::int64_t i = 0; i < sequences; ++i) load.add_decode(context, 1);
  return load;
}

TEST(StepCost, TheBatchTermIsStraightBetweenPowersOfTwoAndLevelBeyond) {
  const StepCost cost{.by_batch = {0.001, 0.002, 0.006}};
  EXPECT_EQ(cost.of(decoding(0, 0)), 1ms);
  EXPECT_EQ(cost.of(decoding(2, 0)), 2ms);
  EXPECT_EQ(cost.of(decoding(3, 0)), 4ms);
  EXPECT_EQ(cost.of(decoding(100, 0)), 6ms);
}

}  // namespace
}  // namespace inferometer::sim
