#include "metrics/samples.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>

#include "base/random.hpp"
#include "metrics/repeats.hpp"

namespace inferometer::metrics {
namespace {

constexpr std::array<double, 8> percentiles{0, 0.1, 10, 25, 50, 90, 99.9, 100};

Samples samples_of(std::span<const double> values) {
  Samples samples;
  for (const double value : values) samples.add(value);
  return samples;
}

// A fifth negative, a fifth zero, and the sizes spread over twelve powers of ten.
std::vector<double> wide_values(std::size_t count) {
  Rng rng{count};
  std::vector<double> values(count);
  for (double& value : values) {
    value = std::array{-1, 0, 1, 1, 1}[rng.below(5)] * std::pow(10, 12 * rng.uniform() - 2);
  }
  return values;
}

TEST(Samples, NoneGivesNoStats) { EXPECT_FALSE(Samples{}.stats(percentiles)); }

TEST(Samples, InterpolatesBetweenNeighbours) {
  const Stats stats = *samples_of(std::array<double, 4>{10, 2, 1, 3}).stats(percentiles);
  EXPECT_DOUBLE_EQ(stats.percentiles.at(90), 7.9);
  EXPECT_EQ(stats.percentiles.at(50), 2.5);
  EXPECT_EQ(stats.percentiles.at(0), 1);
  EXPECT_EQ(stats.percentiles.at(100), 10);
  EXPECT_EQ(stats.mean, 4);
}

TEST(Samples, ZerosSortBetweenNegativesAndPositives) {
  const Stats stats = *samples_of(std::array<double, 5>{0, 8, -4, 0, -2}).stats(percentiles, 2);
  EXPECT_EQ(stats.min, -2);
  EXPECT_EQ(stats.percentiles.at(25), -1);
  EXPECT_EQ(stats.percentiles.at(50), 0);
  EXPECT_DOUBLE_EQ(stats.percentiles.at(90), 2.4);
}

TEST(Percentiles, RanksGetWhatSortingWouldPutThere) {
  for (const std::size_t count : {1, 49, 500, 30'000}) {
    std::vector<double> values = wide_values(count);
    for (std::size_t i = 0; i < count; i += 2) values[i] = 1e7 + static_cast<double>(i % 700);  // A crowd.
    std::vector<double> sorted = values;
    std::ranges::sort(sorted);
    const std::array<std::size_t, 7> ranks{0,         count / 9,     count / 5, count / 2,
                                           count / 2, count * 3 / 4, count - 1};
    sort_at(values, ranks);
    for (const std::size_t rank : ranks) EXPECT_EQ(values[rank], sorted[rank]) << rank << " of " << count;
  }
}

TEST(Samples, PuttingThemAwayChangesNothingOnEitherSideOfTheLimit) {
  for (const std::size_t count : {1000, 200'000}) {
    const std::vector<double> values = wide_values(count);
    Samples samples;
    std::vector<std::string> away;
    for (std::size_t i = 0; i < count; ++i) {
      samples.add(values[i]);
      if (i % (count / 7) != 0) continue;
      samples.pack(away.emplace_back());
      samples.drop();
      ASSERT_EQ(samples.bytes(), 0);
    }
    for (std::string_view bytes : away) samples.unpack(bytes);
    EXPECT_EQ(samples.stats(percentiles)->percentiles, samples_of(values).stats(percentiles)->percentiles);
  }
}

TEST(Samples, IsExactUpToTheLimit) {
  Samples samples;
  for (std::size_t i = 0; i < Samples::exact_limit; ++i) samples.add(1e6 + static_cast<double>(i));
  EXPECT_TRUE(samples.stats(percentiles)->exact);
  EXPECT_EQ(samples.stats(percentiles)->percentiles.at(50), 1'049'999.5);
  samples.add(1);
  EXPECT_FALSE(samples.stats(percentiles)->exact);
}

TEST(Samples, StaysWithinATenthOfAPercentPastTheLimit) {
  std::vector<double> values = wide_values(200'001);  // So that each percentile falls on a sample.
  const Stats stats = *samples_of(values).stats(percentiles);
  std::ranges::sort(values);
  ASSERT_FALSE(stats.exact);
  EXPECT_EQ(stats.min, values.front());
  EXPECT_EQ(stats.max, values.back());
  for (const double percentile : percentiles) {
    const double truth = values[static_cast<std::size_t>(std::round(2000 * percentile))];
    EXPECT_NEAR(stats.percentiles.at(percentile), truth, std::abs(truth) / 1000) << percentile;
  }
}

TEST(Samples, SmallWholeNumbersStayWholePastTheLimit) {
  Samples samples;
  for (int i = 0; i < 120'000; ++i) samples.add(1021 + i % 3);
  EXPECT_EQ(samples.stats(percentiles)->percentiles.at(50), 1022);
}

TEST(Samples, MergingEqualsAddingOnEitherSideOfTheLimit) {
  for (const auto& [count, split] : {std::pair{100U, 0U},
                                     {100U, 40U},
                                     {100U, 100U},
                                     {150'000U, 75'000U},
                                     {150'000U, 10U},
                                     {150'000U, 149'990U}}) {
    const std::vector<double> values = wide_values(count);
    Samples merged = samples_of(std::span{values}.subspan(split));
    merged.merge(samples_of(std::span{values}.first(split)));
    const Stats whole = *samples_of(values).stats(percentiles);
    const Stats parts = *merged.stats(percentiles);
    EXPECT_EQ(parts.percentiles, whole.percentiles) << count << " split at " << split;
    EXPECT_EQ(parts.count, count);
    EXPECT_NEAR(parts.mean, whole.mean, std::abs(whole.mean) * 1e-9);
  }
}

// The percentage counted as repeats among `count` prompts that cycle through `distinct`.
double repeated_share(std::uint64_t count, std::uint64_t distinct, bool exact) {
  Repeats repeats;
  std::uint64_t total = 0;
  Sighting last;
  for (std::uint64_t i = 0; i < count; ++i) {
    last = repeats.add(i % distinct);
    total += last.repeats;
  }
  EXPECT_EQ(last.exact, exact);
  return 100 * static_cast<double>(total) / static_cast<double>(count);
}

TEST(Repeats, AreExactUpToTheLimitAndCloseBeyondIt) {
  EXPECT_EQ(repeated_share(100, 20, true), 80);
  EXPECT_EQ(repeated_share(200'000, 100'000, true), 50);
  EXPECT_EQ(repeated_share(1'000'000, 1'000'000, false), 0);
  EXPECT_NEAR(repeated_share(2'000'000, 500'000, false), 75, 1);
}

}  // namespace
}  // namespace inferometer::metrics
