#include "sim/model/fit/fit.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "sim/model/fit/least_squares.hpp"
#include "sim/model/profile.hpp"

namespace inferometer::sim {
namespace {

// What `truth` would have measured. In an open loop, a request comes every `gap` on average.
ObservedStage measure(const SchedulerSettings& truth, std::optional<std::int64_t> concurrency,
                      double gap = 0) {
  ObservedStage stage{.concurrency = concurrency};
  Rng rng{7};
  Duration time{};
  for (int i = 0; i < 100; ++i) {
    stage.requests.push_back({.start = time += from_seconds(gap * rng.exponential()),
                              .prompt_tokens = 200 + static_cast<std::int64_t>(rng.below(1000)),
                              .output_tokens = 10 + static_cast<std::int64_t>(rng.below(40))});
  }
  const std::vector<Latencies> latencies = replay(stage, truth);
  for (std::size_t i = 0; i < latencies.size(); ++i) {
    Observation& request = stage.requests[i];
    request.latencies = latencies[i];
    request.first_token = request.start + from_seconds(latencies[i].ttft);
    request.end = request.first_token +
                  from_seconds(*latencies[i].tpot * static_cast<double>(request.output_tokens - 1));
  }
  return stage;
}

TEST(Fit, PredictsARooflineAtLoadsThatItHasNotSeen) {
  const SchedulerSettings truth = load_profile("llama-3.1-8b-a100").scheduler;
  const SchedulerSettings fitted =
      fit({measure(truth, 1), measure(truth, 6), measure(truth, 24)}, {.slots = 256});
  for (const ObservedStage& unseen :
       {measure(truth, 3), measure(truth, 12), measure(truth, std::nullopt, 0.2)}) {
    const Comparison medians = compare(unseen, fitted);
    EXPECT_LT(std::abs(medians.ttft.error()), 0.1);
    EXPECT_LT(std::abs(medians.tpot->error()), 0.1);
  }
}

TEST(Fit, FindsTheSlotsOfAServerThatQueued) {
  SchedulerSettings truth = load_profile("llama-3.1-8b-a100").scheduler;
  truth.slots = 4;
  EXPECT_EQ(fit({measure(truth, std::nullopt, 1), measure(truth, std::nullopt, 0.1)}, {}).slots, 4);
}

TEST(Fit, AClosedLoopSendsWhenAPredictedReplyEndsAndCachedTokensAreFree) {
  const ObservedStage stage{
      .concurrency = 1,
      .requests = {{.prompt_tokens = 100, .output_tokens = 3},
                   {.start = 1ms, .prompt_tokens = 100, .cached_tokens = 80, .output_tokens = 1}}};
  const Batching batching{.cost = {.overhead = 0.01, .per_prefill_token = 0.001}, .request_overhead = 2ms};
  const std::vector<Latencies> latencies = replay(stage, {.batching = batching});
  EXPECT_NEAR(latencies[0].ttft, 0.112, 1e-9);
  EXPECT_NEAR(*latencies[0].tpot, 0.01, 1e-9);
  EXPECT_NEAR(latencies[1].ttft, 0.032, 1e-9);
  EXPECT_EQ(latencies[1].tpot, std::nullopt);
}

TEST(Fit, ALongStageIsCutAndOnlyMeasuredSuccessesCount) {
  Observations observations;
  for (int i = 0; i < 3000; ++i) {
    Record record{.start = i * 1s, .end = i * 1s + 1500ms, .chunks = {{i * 1s + 1s}}, .usage = {10, 1}};
    if (i == 0) record.id.phase = Phase::warmup;
    if (i == 1) record.outcome = Outcome::failure;
    observations.add(record);
  }
  LoadPlan load;
  load.stages.resize(1);
  const ObservedStage stage = observations.stages(load).at(0);
  EXPECT_EQ(stage.unusable, 1);
  ASSERT_EQ(stage.requests.size(), 2000);
  EXPECT_EQ(stage.requests.front().start, 2s);
  EXPECT_TRUE(stage.requests[1998].is_compared);
  EXPECT_FALSE(stage.requests[1999].is_compared);
}

TEST(LeastSquares, SolvesACoupledPair) {
  const auto residuals = [](const Vector& x) { return Vector{x[0] + x[1] - 3, x[0] * x[1] - 2, x[0] - 1}; };
  const Solution solution = least_squares(residuals, {0, 0});
  EXPECT_NEAR(solution.point[0], 1, 1e-3);
  EXPECT_NEAR(solution.point[1], 2, 1e-3);
}

}  // namespace
}  // namespace inferometer::sim
