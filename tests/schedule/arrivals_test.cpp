#include "schedule/arrivals.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace inferometer::schedule {
namespace {

std::vector<Duration> times_of(const OpenLoop& loop, Seed seed = 1, std::uint32_t stage = 0) {
  Arrivals arrivals{loop, seed, stage};
  std::vector<Duration> times(loop.count);
  std::ranges::generate(times, [&] { return arrivals.next(); });
  return times;
}

TEST(Arrivals, EvenStartsAtZeroAndDoesNotDrift) {
  EXPECT_THAT(times_of({.arrival = Arrival::even, .rate = 3, .count = 4}),
              testing::ElementsAre(0s, 333'333'333ns, 666'666'667ns, 1s));
  EXPECT_EQ(times_of({.arrival = Arrival::even, .rate = 3, .count = 300'001}).back(), 100'000s);
}

TEST(Arrivals, ScaledEndsExactlyAtTheStagesEnd) {
  EXPECT_EQ(times_of({.count = 1, .length = 7s}).back(), 7s);
  EXPECT_EQ(times_of({.count = 28, .length = 100s}).back(), 100s);
}

// Scaled gamma gaps of shape k are a Dirichlet draw: each share has the variance (N - 1) / (N^2 (N k + 1)).
TEST(Arrivals, ScaledGapsAreAsBurstyAsAsked) {
  for (const double shape : {0.25, 4.0}) {
    std::vector<double> variance(4);
    for (Seed seed = 0; seed < 8000; ++seed) {
      const std::vector<Duration> times = times_of({.burstiness = shape, .count = 4, .length = 4s}, seed);
      for (std::size_t i = 0; i < 4; ++i)
        variance[i] += std::pow(to_seconds(times[i] - (i > 0 ? times[i - 1] : 0s)) - 1, 2) / 8000;
    }
    const double expected = 3 / (4 * shape + 1);
    EXPECT_THAT(variance, testing::Each(testing::DoubleNear(expected, 0.08 * expected)));
  }
}

TEST(Arrivals, ARampMovesByRequestAndNotByTime) {
  OpenLoop loop{.arrival = Arrival::even, .rate = 1, .count = 4, .ramp = RateRamp{8, RampShape::exponential}};
  EXPECT_THAT(times_of(loop), testing::ElementsAre(0s, 500ms, 750ms, 875ms));
  loop.ramp = RateRamp{10, RampShape::linear};
  EXPECT_EQ(rate_at(loop, 1), 4);
}

// Each of N scaled gaps has the mean length / N, the first and the last too.
TEST(Arrivals, ScaledFavoursNoPartOfTheStage) {
  std::vector<double> mean(4);
  for (Seed seed = 0; seed < 4000; ++seed) {
    const std::vector<Duration> times = times_of({.count = 4, .length = 4s}, seed);
    for (std::size_t i = 0; i < 4; ++i) mean[i] += to_seconds(times[i]) / 4000;
  }
  EXPECT_THAT(mean, testing::Pointwise(testing::DoubleNear(0.05), std::vector<double>{1, 2, 3, 4}));
}

TEST(Arrivals, GapsHaveTheAskedMeanAndSpread) {
  struct Case {
    Arrival arrival;
    double burstiness, deviation;  // 10 ms / sqrt(shape)
  };
  for (const Case& c : {Case{Arrival::scaled, 1, 0.01}, Case{Arrival::exponential, 1, 0.01},
                        Case{Arrival::gamma, 0.25, 0.02}, Case{Arrival::gamma, 4, 0.005}}) {
    const std::vector<Duration> times = times_of({c.arrival, 100, c.burstiness, 100'000, 1000s});
    double squares = 0;
    for (std::size_t i = 1; i < times.size(); ++i) {
      squares += std::pow(to_seconds(times[i] - times[i - 1]) - 0.01, 2);
    }
    EXPECT_NEAR(to_seconds(times.back()), 1000, 20) << name_of(c.arrival);
    EXPECT_NEAR(std::sqrt(squares / 100'000), c.deviation, c.deviation * 0.03) << name_of(c.arrival);
  }
}

TEST(Arrivals, FollowFromTheSeedAndStage) {
  const OpenLoop loop{.arrival = Arrival::exponential, .rate = 5, .count = 10};
  EXPECT_EQ(times_of(loop, 1, 0), times_of(loop, 1, 0));
  EXPECT_NE(times_of(loop, 1, 0), times_of(loop, 2, 0));
  EXPECT_NE(times_of(loop, 1, 0), times_of(loop, 1, 1));
}

TEST(Arrivals, NeverGoBack) {
  EXPECT_TRUE(rc::check([](Seed seed) {
    const OpenLoop loop{
        *rc::gen::element(Arrival::scaled, Arrival::even, Arrival::exponential, Arrival::gamma),
        *rc::gen::element(1e-7, 0.29, 1e3, 1e10), *rc::gen::element(1e-4, 1.0, 50.0),
        *rc::gen::inRange<std::uint64_t>(1, 300), *rc::gen::element<Duration>(10ns, 3s, 9999h)};
    const std::vector<Duration> times = times_of(loop, seed);
    RC_ASSERT(times.front().count() >= 0);
    RC_ASSERT(std::ranges::is_sorted(times));
  }));
}

}  // namespace
}  // namespace inferometer::schedule
