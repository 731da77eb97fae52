#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>

#include "base/random.hpp"
#include "metrics/between_runs.hpp"
#include "report/compare/comparison.hpp"

namespace inferometer {
namespace {

struct Noise {
  double shared = 0;  // Of a run's speed, which moves all its figures.
  double own = 0;     // Of each figure: twice this for a p95, and four times for a p99.
};

// `slower` gives the factor of a metric's times.
report::Side noisy_run(Rng& rng, Noise noise, const auto& slower) {
  const double drift = std::exp(noise.shared * rng.normal());
  const auto jitter = [&](double times) { return drift * std::exp(times * noise.own * rng.normal()); };
  report::Side run{.whole = {.successes = 1000, .failures = rng.poisson(1)}};
  for (const Metric metric : {Metric::ttft, Metric::tpot, Metric::itl, Metric::request_latency}) {
    metrics::Spread& spread = run.whole.times[metric];
    spread.mean = slower(metric) * jitter(1);
    for (const auto& [percentile, times] : {std::pair{50, 1}, {95, 2}, {99, 4}})
      spread.percentiles.set(percentile, slower(metric) * times * jitter(times));
  }
  const double rate = 1 / (slower(Metric::request_latency) * jitter(1));
  run.whole.whole_run = {rate, 64 * rate};
  return run;
}

double share_failed(Noise noise, std::array<int, 2> runs, const auto& slower, std::size_t points = 1) {
  constexpr int trials = 300;
  Rng rng{7};
  int failed = 0;
  for (int trial = 0; trial < trials; ++trial) {
    report::Contender base;
    report::Contender next;
    for (std::size_t point = 0; point < points; ++point) {
      base.points.push_back({{{"load", std::to_string(point)}}});
      next.points.push_back(base.points.back());
      for (int run = 0; run < runs[0]; ++run)
        base.points.back().runs.push_back(noisy_run(rng, noise, [](Metric /*metric*/) { return 1.0; }));
      for (int run = 0; run < runs[1]; ++run)
        next.points.back().runs.push_back(noisy_run(rng, noise, slower));
    }
    failed += report::compare(base, next, {}).passed() ? 0 : 1;
  }
  std::cout << "noise " << noise.shared << " + " << noise.own << ", " << runs[0] << " v " << runs[1]
            << " runs, " << points << " points, TTFT x" << slower(Metric::ttft) << ", TPOT x"
            << slower(Metric::tpot) << ": " << failed << " of " << trials << " failed\n";
  return static_cast<double>(failed) / trials;
}

constexpr auto unchanged = [](Metric /*metric*/) { return 1.0; };

TEST(GateOnRuns, RaisesUnderFivePercentFalseAlarmsHoweverNoisyTheRuns) {
  for (const Noise noise : {Noise{0.01, 0.005}, Noise{0.03, 0.01}, Noise{0.1, 0.01}, Noise{0.02, 0.05}})
    EXPECT_LT(share_failed(noise, {5, 5}, unchanged), 0.05);
  EXPECT_LT(share_failed({0.05, 0.02}, {5, 5}, unchanged, 4), 0.05);
  EXPECT_LT(share_failed({0.05, 0.02}, {3, 3}, unchanged), 0.05);
  EXPECT_LT(share_failed({0.05, 0.02}, {10, 1}, unchanged), 0.05);
}

TEST(GateOnRuns, CatchesTenPercentNineTimesInTenWithFiveRunsASide) {
  const auto all = [](Metric /*metric*/) { return 1.1; };
  EXPECT_GE(share_failed({0.01, 0.005}, {5, 5}, all), 0.9);
  EXPECT_GE(share_failed({0.03, 0.01}, {5, 5}, all), 0.9);
  EXPECT_GE(
      share_failed({0.025, 0.01}, {5, 5}, [](Metric metric) { return metric == Metric::ttft ? 1.1 : 1; }),
      0.9);
}

TEST(GateOnRuns, DoesNotPassTwiceTheLatencyForLackOfRuns) {
  EXPECT_GE(share_failed({0.08, 0.02}, {2, 2}, [](Metric /*metric*/) { return 2.0; }), 0.99);
}

TEST(MeanOfRuns, HasStudentsInterval) {
  const metrics::Estimate three = metrics::mean_of_runs(std::array{9.0, 10.0, 11.0});
  EXPECT_DOUBLE_EQ(three.value, 10);
  EXPECT_NEAR(*three.high, 10 + 4.3027 / std::sqrt(3), 1e-3);
  EXPECT_FALSE(metrics::mean_of_runs(std::array{9.0}).high);
}

double share_of_worse_p95(double slower) {
  Rng rng{3};
  const auto run = [&](double scale) {
    std::vector<metrics::Attempt> attempts;
    for (int index = 0; index < 150; ++index) {
      const double ttft = scale * 0.1 * std::exp(0.2 * rng.normal());
      attempts.push_back(
          {.start = index * 0.1, .end = index * 0.1 + 2 * ttft, .ttft = ttft, .tpot = ttft / 9});
    }
    return std::array{metrics::Results{.successes = 150, .attempts = metrics::source_of(attempts)}};
  };
  int worse = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const auto changes = metrics::find_changes(run(1), run(slower), {});
    const auto p95 = std::ranges::find(changes, expr::parse_figure("ttft.p95"), &metrics::Change::figure);
    worse += p95->verdict == metrics::ChangeVerdict::worse ? 1 : 0;
  }
  return worse / 200.0;
}

TEST(GateOnOneRun, TellsWhetherTheP95Of150RequestsDoubled) {
  EXPECT_GE(share_of_worse_p95(2), 0.95);
  EXPECT_LE(share_of_worse_p95(1.05), 0.01);
}

}  // namespace
}  // namespace inferometer
