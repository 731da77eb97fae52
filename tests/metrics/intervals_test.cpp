#include "metrics/intervals.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/random.hpp"
#include "metrics/group.hpp"
#include "metrics/sustained.hpp"
#include "support/records.hpp"

namespace inferometer::metrics {
namespace {

using expr::parse_figure;

// The latencies' logarithms are normal around 0 with a deviation of 0.3, and follow their neighbours.
std::vector<Attempt> correlated(Seed seed, int count, double correlation) {
  Rng rng{seed};
  std::vector<Attempt> attempts;
  double state = rng.normal();
  for (int i = 0; i < count; ++i) {
    state = correlation * state + std::sqrt(1 - correlation * correlation) * rng.normal();
    attempts.push_back({.start = i * 0.1, .end = i * 0.1 + std::exp(0.3 * state)});
  }
  return attempts;
}

int covered_of_200(const char* figure, double truth, double correlation) {
  int covered = 0;
  for (Seed seed = 0; seed < 200; ++seed) {
    const Estimate found = estimate(parse_figure(figure), correlated(seed, 2000, correlation)).value();
    covered += found.low <= truth && truth <= found.high.value_or(truth) ? 1 : 0;
  }
  return covered;
}

// At 0.9, intervals for independent samples would cover about 70 of 200.
TEST(Intervals, CoverTheTruthWhetherOrNotNeighboursAreCorrelated) {
  for (const double correlation : {0.0, 0.9}) {
    EXPECT_GE(covered_of_200("latency.mean", std::exp(0.045), correlation), 182) << correlation;
    EXPECT_GE(covered_of_200("latency.median", 1, correlation), 182) << correlation;
    EXPECT_GE(covered_of_200("latency.p95", std::exp(0.3 * 1.6449), correlation), 182) << correlation;
  }
}

TEST(Intervals, AreAboutAsNarrowAsTheTextbooksForIndependentSamples) {
  const double textbook = 1.96 * std::sqrt(std::expm1(0.09) / 2000);
  double sum = 0;
  for (Seed seed = 0; seed < 20; ++seed)
    sum += estimate(parse_figure("latency.mean"), correlated(seed, 2000, 0))->relative_error().value();
  EXPECT_NEAR(sum / 20, textbook, 0.2 * textbook);
}

TEST(Intervals, LackABoundThatTheSamplesCannotGive) {
  const Estimate tail = estimate(parse_figure("latency.p99"), correlated(1, 100, 0)).value();
  EXPECT_TRUE(tail.low);
  EXPECT_FALSE(tail.high);
  EXPECT_FALSE(estimate(parse_figure("latency.mean"), correlated(1, 9, 0))->low);
  EXPECT_FALSE(estimate(parse_figure("ttft.mean"), correlated(1, 100, 0)));
}

TEST(Intervals, BoundAMedianThatWholeBatchesLieAboveOrBelow) {
  std::vector<Attempt> attempts;
  attempts.reserve(200);
  for (int i = 0; i < 200; ++i) attempts.push_back({.start = 1.0 * i, .end = i + 1 + 0.0001 * i});
  EXPECT_LT(estimate(parse_figure("latency.median"), attempts)->relative_error().value(), 0.02);
}

TEST(Intervals, KeepAGrowingLatencysLowerBoundAboveZero) {
  std::vector<Attempt> attempts;
  attempts.reserve(200);
  for (int i = 0; i < 200; ++i) attempts.push_back({.start = 1.0 * i, .end = 1.02 * i + 0.03});
  const Estimate found = estimate(parse_figure("latency.mean"), attempts, {.level = 0.997}).value();
  EXPECT_GT(*found.high, 2 * found.value);
  EXPECT_GT(*found.low, 0.1 * found.value);
}

TEST(Intervals, OfAShareAreWilsons) {
  const Estimate found = share_estimate(0.1, 100, 0.95);
  EXPECT_NEAR(*found.low, 0.0552, 1e-4);
  EXPECT_NEAR(*found.high, 0.1744, 1e-4);
}

TEST(Series, KeepsTheSameEvenSampleInAnyOrder) {
  constexpr std::uint64_t count = 2 * Series::limit + 1000;
  const auto request = [](std::uint64_t index) {
    Record record = streamed_reply(1ms * index, {}, index % 2 == 0 ? 1s : 3s);
    record.id.index = index;
    return record;
  };
  Series rising;
  Series falling;
  for (std::uint64_t i = 0; i < count; ++i) {
    rising.add(request(i));
    falling.add(request(count - 1 - i));
  }
  const std::vector<Attempt> kept = rising.in_order();
  EXPECT_LE(kept.size(), Series::limit);
  EXPECT_TRUE(std::ranges::equal(kept, falling.in_order(), {}, &Attempt::start, &Attempt::start));
  EXPECT_NEAR(estimate(parse_figure("latency.mean"), kept)->value, 2, 0.001);
}

TEST(Series, KeepsTheSameSampleIfItIsPutAwayMeanwhile) {
  Series whole;
  Series parted;
  std::string away;
  for (std::uint64_t index = 0; index < Series::limit + 1000; ++index) {
    const Record record{.id = {.index = index}, .start = 1ms * index};
    whole.add(record);
    parted.add(record);
    if (index != 50'000) continue;
    parted.pack(away);
    parted.drop();
  }
  std::string_view bytes = away;
  parted.unpack(bytes);
  EXPECT_TRUE(std::ranges::equal(parted.in_order(), whole.in_order(), {}, &Attempt::start, &Attempt::start));
}

std::optional<SteadyState> steady_state_at_ten_a_second(int count) {
  Group group{{}};
  Series series;
  for (int i = 0; i < count; ++i) {
    // The first and the last five find the server nearly empty.
    const Duration ttft = i < 5 || i >= count - 5 ? 10ms : 500ms;
    const Record record = streamed_reply(100ms * i, {{ttft, 1}, {2s, 3}}, 2s);
    group.add(record, figures_of(record));
    series.add(record);
  }
  constexpr std::array median{50.0};
  return steady_state_of(series.in_order(), group.figures(median), 0s, median);
}

TEST(SteadyState, LeavesOutRampAndDrain) {
  const SteadyState steady = steady_state_at_ten_a_second(101).value();
  EXPECT_EQ(steady.start, 2);
  EXPECT_EQ(steady.end, 10);
  EXPECT_EQ(steady.requests, 61);
  EXPECT_EQ(steady.ttft->min, 0.5);
}

TEST(SteadyState, IsAbsentFromAShortStage) { EXPECT_FALSE(steady_state_at_ten_a_second(50)); }

}  // namespace
}  // namespace inferometer::metrics
