#include "schedule/python_random.hpp"

#include <gmock/gmock.h>

#include <numeric>
#include <vector>

#include "schedule/arrivals.hpp"

namespace inferometer::schedule {
namespace {

using testing::ElementsAre;

TEST(PythonRandom, ShufflesTheSameArrayAgainForEachPass) {
  PythonRandom random{42};
  std::vector<std::uint32_t> order(8);
  std::iota(order.begin(), order.end(), 0);
  random.shuffle(order);
  EXPECT_THAT(order, ElementsAre(3, 4, 6, 7, 2, 5, 0, 1));
  random.shuffle(order);
  EXPECT_THAT(order, ElementsAre(7, 1, 6, 3, 2, 0, 5, 4));
}

TEST(PythonRandom, SamplesOnEitherSideOfWherePythonChangesItsMethod) {
  EXPECT_THAT(PythonRandom{2}.sample(21, 3), ElementsAre(1, 2, 19));
  EXPECT_THAT(PythonRandom{2}.sample(22, 3), ElementsAre(1, 2, 11));
  EXPECT_THAT(PythonRandom{5}.sample(85, 6), ElementsAre(79, 32, 45, 67, 3, 59));
  EXPECT_THAT(PythonRandom{2}.sample(86, 6), ElementsAre(7, 11, 10, 46, 21, 85));
}

TEST(PythonRandom, GivesTheBytesOfTheSalts) {
  PythonRandom random{42 + 2};
  const auto salt = [&] {
    std::uint64_t digits = 0;
    for (int i = 0; i < 8; ++i) digits = digits << 8U | random.byte();
    return digits;
  };
  EXPECT_EQ(salt(), 0xa8ce956811102085);
  EXPECT_EQ(salt(), 0x78adbe8a4bfd9cb3);
}

TEST(PythonArrivals, PutAGapOfWholeNanosecondsBeforeEachRequest) {
  Arrivals arrivals{{.arrival = Arrival::exponential, .rate = 10, .count = 3, .as_python = true}, 42, 0};
  EXPECT_EQ(arrivals.next(), 102'006'028ns);
  EXPECT_EQ(arrivals.next(), 102'006'028ns + 2'532'883ns);
  EXPECT_EQ(arrivals.next(), 102'006'028ns + 2'532'883ns + 32'162'406ns);
}

TEST(PythonArrivals, AreAtLeastANanosecondApart) {
  Arrivals arrivals{{.arrival = Arrival::exponential, .rate = 1e12, .count = 2, .as_python = true}, 42, 0};
  EXPECT_EQ(arrivals.next(), 1ns);
  EXPECT_EQ(arrivals.next(), 2ns);
}

}  // namespace
}  // namespace inferometer::schedule
