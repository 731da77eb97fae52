#include "base/random.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "base/distribution.hpp"

namespace inferometer {
namespace {

using Type = Distribution::Type;

constexpr int draws = 100'000;

struct Moments {
  double mean, std_dev;
};

Moments moments(const auto& draw) {
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < draws; ++i) {
    const auto value = static_cast<double>(draw(rng_for(7, "test", i)));
    sum += value;
    squares += value * value;
  }
  return {sum / draws, std::sqrt(squares / draws - std::pow(sum / draws, 2))};
}

void expect_moments(const Distribution& distribution, Moments expected) {
  const Moments found = moments([&](Rng rng) { return sample(distribution, rng); });
  EXPECT_NEAR(found.mean, expected.mean, expected.std_dev / 50) << name_of(distribution.type);
  EXPECT_NEAR(found.std_dev, expected.std_dev, expected.std_dev / 50) << name_of(distribution.type);
}

TEST(Rng, StreamsDifferBySeedPurposeAndIndex) {
  const std::uint64_t first = rng_for(1, "prompt", 2).next();
  EXPECT_EQ(first, rng_for(1, "prompt", 2).next());
  EXPECT_NE(first, rng_for(2, "prompt", 1).next());
  EXPECT_NE(first, rng_for(1, "output", 2).next());
  EXPECT_NE(first, rng_for(1, "prompt", 3).next());
}

TEST(Rng, GammaHasItsShapeAsMeanAndVariance) {
  for (const double shape : {0.25, 1.0, 9.0}) {
    const Moments found = moments([&](Rng rng) { return rng.gamma(shape); });
    EXPECT_NEAR(found.mean, shape, shape / 40);
    EXPECT_NEAR(found.std_dev, std::sqrt(shape), std::sqrt(shape) / 40);
  }
}

TEST(Distribution, EachTypeHasItsTextbookMoments) {
  expect_moments({.type = Type::normal, .min = 0, .max = 9999, .mean = 500, .std_dev = 50}, {500, 50});
  expect_moments({.type = Type::lognormal, .min = 0, .max = 9999, .mean = 500, .std_dev = 200}, {500, 200});
  expect_moments({.type = Type::uniform, .min = 1, .max = 100}, {50.5, 28.866});
  expect_moments({.type = Type::poisson, .min = 0, .max = 9999, .mean = 4}, {4, 2});
  expect_moments({.type = Type::poisson, .min = 0, .max = 9999, .mean = 900}, {900, 30});
  // With skew 1, the mean is 1/sqrt(pi) scales up and the variance 1 - 1/pi scales squared.
  expect_moments({.type = Type::skew_normal, .min = 0, .max = 9999, .mean = 500, .std_dev = 100, .skew = 1},
                 {556.42, 82.56});
}

TEST(Distribution, ShiftedLognormalKeepsItsMoments) {
  expect_moments({.type = Type::lognormal,
                  .min = 400,
                  .max = 9999,
                  .mean = 500,
                  .std_dev = 50,
                  .lognormal_from_min = true},
                 {500, 50});
}

TEST(Distribution, UniformGivesBothEndsFullWeight) {
  std::map<std::int64_t, int> counts;
  for (int i = 0; i < 30'000; ++i) ++counts[sample({.type = Type::uniform, .min = 1, .max = 3}, Rng(i))];
  ASSERT_EQ(counts.size(), 3);
  for (const auto& [value, count] : counts) EXPECT_NEAR(count, 10'000, 300) << value;
}

TEST(Distribution, OnlyFixedEscapesTheBounds) {
  EXPECT_EQ(sample({.type = Type::fixed, .mean = 4096.9}, Rng{1}), 4096);
  EXPECT_EQ(largest({.type = Type::fixed, .mean = 4096}), 4096);
  EXPECT_EQ(sample({.type = Type::normal, .mean = 4096, .std_dev = 1}, Rng{1}), 1024);
  EXPECT_EQ(smallest({.type = Type::normal}), 10);
}

}  // namespace
}  // namespace inferometer
