#include "compat/endpoints/results/figures.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "compat/endpoints/results/early_stopping.hpp"
#include "support/records.hpp"

namespace inferometer::compat::endpoints {
namespace {

Series counting_to(int last) {
  Series series;
  for (int value = last; value > 0; --value) series.add(value);
  for (int value = last; value > 0; --value) series.add_to_bucket(value);
  return series;
}

TEST(EarlyStopping, GivesLoadGensEstimates) {
  for (const auto& [count, percentile, estimate, plain] :
       {std::array{100, 90, 98, 90}, std::array{1000, 99, 999, 990}, std::array{5000, 95, 4787, 4750}}) {
    const Series::Summary summary = *counting_to(count).summary();
    EXPECT_EQ(summary.bounds.at(percentile), estimate);
    EXPECT_EQ(summary.stats.percentiles.at(percentile), plain);
  }
}

TEST(EarlyStopping, NeedsEnoughValuesAndThenTakesTheHighest) {
  const std::map<double, std::uint64_t> fewest{{50, 11},  {75, 24},  {80, 31},  {90, 64},
                                               {95, 130}, {97, 219}, {99, 662}, {99.9, 6636}};
  for (const auto& [percentile, count] : fewest) {
    EXPECT_EQ(early_stopping_place(count - 1, percentile), std::nullopt);
    EXPECT_EQ(early_stopping_place(count, percentile), count - 1);
  }
  EXPECT_EQ(early_stopping_place(0, 50), std::nullopt);
  EXPECT_EQ(early_stopping_place(1, 50), std::nullopt);
}

TEST(EarlyStopping, NearsTheNormalLimit) {
  // 2.326 deviations of 5,000 above the middle.
  EXPECT_NEAR(static_cast<double>(*early_stopping_place(100'000'000, 50)), 50'011'632, 2);
}

TEST(Series, HasTheSampleDeviationAndEveryValueInABucket) {
  const Series series = counting_to(5);
  EXPECT_DOUBLE_EQ(series.summary()->deviation, std::sqrt(2.5));
  EXPECT_DOUBLE_EQ(series.summary()->sum_of_squares, 55);
  EXPECT_EQ(std::reduce(series.buckets().begin(), series.buckets().end()), 5);
  EXPECT_EQ(series.edges().front(), 1);
  EXPECT_EQ(series.edges().back(), 5);
  EXPECT_EQ(series.buckets().back(), 1);
  EXPECT_EQ(counting_to(1).buckets(), std::vector<std::uint64_t>{1});
}

TEST(Series, StaysCloseBeyondTheExactLimit) {
  const Series::Summary summary = *counting_to(150'000).summary();
  EXPECT_FALSE(summary.stats.exact);
  EXPECT_NEAR(summary.bounds.at(50), 75'451, 76);
}

Figures three_successes_and_a_failure() {
  Figures figures{false};
  figures.add(streamed_reply(1s, {{100ms}, {200ms}, {300ms}}, 500ms));
  figures.add(streamed_reply(2s, {{100ms}, {200ms}, {300ms}}, 8s));
  figures.add(failed_request(3s, 1ms, "HTTP Error 500", ""));
  figures.add(streamed_reply(4s, {{100ms}, {200ms}, {300ms}}, 1s));
  return figures;
}

TEST(Figures, KeepFailuresOutOfRatesAndLatencies) {
  const Figures figures = three_successes_and_a_failure();
  EXPECT_EQ(figures.counts().issued(), 4);
  EXPECT_EQ(figures.rates(0s, false).queries, 0.3);
  EXPECT_EQ(figures.rates(0s, false).tokens, 0.9);
  EXPECT_EQ(figures[Metric::latency].summary()->stats.min, 500e6);
  EXPECT_EQ(figures[Metric::tpot].summary()->stats.min, 200e6);
}

TEST(Figures, LoadGensWindowEndsWithTheRequestIssuedLast) {
  Figures figures = three_successes_and_a_failure();
  const Rates rates = figures.rates(0s, true);
  EXPECT_EQ(rates.loadgen_window, 4s);
  EXPECT_EQ(rates.queries, 0.5);
  EXPECT_EQ(rates.tokens, 2.25);

  figures.add({.outcome = Outcome::cancelled, .due = 5s, .start = 5s, .end = 10s});
  EXPECT_EQ(figures.rates(0s, true).loadgen_window, std::nullopt);
  EXPECT_EQ(figures.rates(0s, true).queries, 0.3);
}

}  // namespace
}  // namespace inferometer::compat::endpoints
