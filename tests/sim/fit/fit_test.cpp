#include "sim/model/fit/fit.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/random.hpp"
#include "sim/model/fit/least_squares.hpp"
#include "sim/model/fit/replay.hpp"

namespace inferometer::sim {
namespace {

Point closed_point(double level, double prompt, double output) {
  return {.level = level,
          .prompt_tokens = prompt,
          .output_tokens = output,
          .length_spread = 0.2,
          .requests_per_slot = 5};
}

std::vector<Point> measured_on(const Profile& truth, std::vector<Point> points) {
  for (Point& point : points) point.measured = replay(point, truth).mean;
  return points;
}

std::vector<Point> eight_points() {
  return {closed_point(1, 200, 50),  closed_point(8, 200, 50),   closed_point(48, 200, 50),
          closed_point(2, 200, 400), closed_point(24, 200, 400), closed_point(1, 2000, 50),
          closed_point(6, 2000, 50), closed_point(32, 2000, 100)};
}

Profile round_figures() {
  return parse_profile(
      "{version: 1, step: {overhead: 0.01, per_prefill_token: 0.001}, engine: {request_overhead: 0.002}}",
      "p");
}

TEST(Fit, PredictsARooflineAtLoadsThatItHasNotSeen) {
  const Profile truth = load_profile("llama-3.1-8b-a100");
  const std::vector<Point> unseen = measured_on(
      truth, {closed_point(3, 700, 100), closed_point(16, 1000, 200), {Pacing::poisson, 3, 800, 100, 0.2}});
  const Fit found = fit(measured_on(truth, eight_points()), unseen,
                        {.token_budget = truth.scheduler.batching->token_budget});
  const Profile stored = parse_profile(to_yaml(found.profile), "p");
  for (std::size_t i = 0; i < unseen.size(); ++i) {
    const Latencies predicted = replay(unseen[i], stored).mean;
    EXPECT_NEAR(*predicted.ttft / *unseen[i].measured.ttft, 1, 0.15) << i;
    EXPECT_NEAR(*predicted.tpot / *unseen[i].measured.tpot, 1, 0.1) << i;
    EXPECT_NEAR(*predicted.tpot / *found.checks.at(8 + i).tpot, 1, 0.01) << i;
  }
}

TEST(Fit, OneWildMeasurementMovesLittleAndShowsInItsCheck) {
  std::vector<Point> points = measured_on(load_profile("llama-3.1-8b-a100"), eight_points());
  const double true_tpot = *points[1].measured.tpot;
  *points[1].measured.tpot *= 2;
  const Fit found = fit(points, {}, {.token_budget = 2048});
  EXPECT_NEAR(*replay(points[1], found.profile).mean.tpot / true_tpot, 1, 0.08);
  EXPECT_LT(*found.checks[1].tpot, 0.6 * *points[1].measured.tpot);
}

TEST(Fit, FindsTheSlotsOrTheMemoryOfAServerThatQueued) {
  Profile few_slots = load_profile("llama-3.1-8b-a100");
  Profile little_memory = few_slots;
  few_slots.scheduler.slots = 16;
  little_memory.scheduler.cache.blocks = 2000;
  const auto fitted_to = [](const Profile& truth) {
    return fit(measured_on(truth, eight_points()), {}, {.token_budget = 2048}).profile.scheduler;
  };
  EXPECT_EQ(fitted_to(few_slots).slots, 16);
  const SchedulerSettings cramped = fitted_to(little_memory);
  EXPECT_NEAR(static_cast<double>(cramped.cache.blocks), 2000, 250);
  EXPECT_EQ(cramped.slots, 1024);
}

// Three waves of equal requests, whose first ones start 20 microseconds apart.
Point recorded_waves(const Profile& truth, std::int64_t level, std::int64_t prompt) {
  std::vector<Observation> requests;
  for (std::int64_t i = 0; i < 3 * level + 5; ++i) {
    const Duration start = i * 20us + i / level * 1s;
    requests.push_back({.start = start,
                        .end = start + 900ms,
                        .prompt_tokens = prompt,
                        .output_tokens = 64,
                        .latencies = {0.1, 0.01}});
  }
  const std::vector<Latencies> found = replay(recorded_point(requests, level), truth).requests;
  std::multiset<Duration> ends;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    Observation& request = requests[i];
    if (std::ssize(ends) == level) request.start = ends.extract(ends.begin()).value();
    request.latencies = found[i];
    request.end = request.start + from_seconds(*found[i].ttft + 63 * *found[i].tpot);
    ends.insert(request.end);
  }
  return recorded_point(requests, level);
}

std::int64_t blocks_fitted_to_waves(const Profile& truth, std::int64_t crowd, std::int64_t prompt) {
  std::vector<Point> points;
  for (const std::int64_t level : {std::int64_t{1}, crowd / 4, crowd}) {
    for (const std::int64_t tokens : {prompt / 8, prompt})
      points.push_back(recorded_waves(truth, level, tokens));
  }
  const SchedulerSettings found = fit(points, {}, {}).profile.scheduler;
  EXPECT_EQ(found.slots, 1024);
  return found.cache.blocks;
}

TEST(Fit, TheWavesOfAClosedLoopShowALimitOnlyIfThereIsOne) {
  for (const char* name : {"llama-3.1-8b-h100", "llama-3.1-8b-a100", "qwen3-32b-4xh100"}) {
    Profile truth = load_profile(name);
    EXPECT_EQ(blocks_fitted_to_waves(truth, 32, 2048), ample_kv_blocks) << name;
    EXPECT_EQ(blocks_fitted_to_waves(truth, 48, 4096), ample_kv_blocks) << name;
    truth.scheduler.cache.blocks = 2000;
    EXPECT_NEAR(static_cast<double>(blocks_fitted_to_waves(truth, 32, 2048)), 2000, 200) << name;
  }
}

TEST(Fit, TwoPointsCheckNothing) {
  const Fit found =
      fit(measured_on(round_figures(), {closed_point(1, 20, 5), closed_point(4, 20, 5)}), {}, {});
  EXPECT_TRUE(caveat(found.profile));
  EXPECT_FALSE(found.checks.at(0).ttft);
}

TEST(Replay, AClosedLoopSendsWhenAPredictedReplyEndsAndCachedTokensAreFree) {
  const Point point = recorded_point({{.end = 1s, .prompt_tokens = 100, .output_tokens = 3},
                                      {.start = 1s, .end = 2s, .prompt_tokens = 100, .cached_tokens = 80}},
                                     1);
  const Replayed found = replay(point, round_figures());
  EXPECT_NEAR(*found.requests[0].ttft, 0.112, 1e-9);
  EXPECT_NEAR(*found.requests[0].tpot, 0.01, 1e-9);
  EXPECT_NEAR(*found.requests[1].ttft, 0.032, 1e-9);
  EXPECT_EQ(found.requests[1].tpot, std::nullopt);
  EXPECT_NEAR(found.throughput, 2 / 0.164, 1e-6);
}

TEST(Replay, ReplicasShareALoad) {
  const Point one{Pacing::rate, 4, 100, 20};
  Point three = one;
  three.level = 12;
  three.replicas = 3;
  const Replayed alone = replay(one, round_figures());
  const Replayed shared = replay(three, round_figures());
  EXPECT_NEAR(*shared.mean.tpot, *alone.mean.tpot, 1e-4);
  EXPECT_NEAR(shared.in_flight, alone.in_flight, 0.02);
}

TEST(Replay, RefusesWhatCannotRun) {
  Profile small = round_figures();
  small.scheduler.cache.blocks = 10;
  EXPECT_THROW(replay(closed_point(1, 200, 5), small), Error);
  EXPECT_THROW(replay(closed_point(100'000, 20, 5), small), Error);
}

TEST(Replay, ExposuresAddUpToTheLatencies) {
  for (Seed seed = 0; seed < 20; ++seed) {
    Rng rng{seed};
    Profile profile = round_figures();
    Batching& batching = *profile.scheduler.batching;
    batching.cost = {
        .overhead = 0.005, .per_prefill_token = 1e-5, .per_prefill_pair = 1e-9, .per_context_token = 1e-7};
    while (batching.cost.by_batch.size() < batch_knots)
      batching.cost.by_batch.push_back(0.01 * rng.uniform());
    while (batching.cost.by_prefill.size() < prefill_knots)
      batching.cost.by_prefill.push_back(0.01 * rng.uniform());
    batching.lookahead = rng.below(2) == 0;
    const Point point{static_cast<Pacing>(rng.below(3)), 1.0 + static_cast<double>(rng.below(20)),
                      3000 * rng.uniform() + 1, 40, 0.5};
    const Replayed::OfCohort all = replay(point, profile, true).cohorts.at(0);
    EXPECT_NEAR((all.ttft.seconds(batching.cost) + 0.002) / *all.mean.ttft, 1, 1e-3) << seed;
    EXPECT_NEAR(all.tpot.seconds(batching.cost) / *all.mean.tpot, 1, 1e-3) << seed;
  }
}

TEST(Replay, AnEngineMayStartOnePromptAStepOrReserveWholeReplies) {
  const Point pair{.level = 2, .prompt_tokens = 16, .output_tokens = 17, .requests = 2};
  Profile one_by_one = round_figures();
  one_by_one.scheduler.batching->prompts_a_step = 1;
  EXPECT_NEAR(*replay(pair, round_figures()).requests[0].ttft, 0.044, 1e-9);
  EXPECT_NEAR(*replay(pair, one_by_one).requests[0].ttft, 0.028, 1e-9);
  EXPECT_NEAR(*replay(pair, one_by_one).requests[1].ttft, 0.054, 1e-9);
  Profile reserving = round_figures();
  reserving.scheduler.cache.blocks = 3;
  reserving.scheduler.batching->reserves_output = true;
  EXPECT_NEAR(*replay(pair, reserving).requests[1].ttft, 0.028 + 0.16 + 0.026, 1e-9);
}

TEST(Point, ALongStageIsCutToItsBeginning) {
  std::vector<Observation> requests;
  for (int i = 3000; i > 0; --i)
    requests.push_back({.start = i * 1s, .end = i * 1s + 1500ms, .latencies = {1.0}});
  const Point point = recorded_point(requests, std::nullopt);
  ASSERT_EQ(point.recorded.size(), 2000);
  EXPECT_EQ(point.recorded.front().start, 1s);
  EXPECT_TRUE(point.recorded[1998].cohort);
  EXPECT_FALSE(point.recorded[1999].cohort);
}

TEST(Uncertainty, GrowsAwayFromWhatWasMeasuredAndSaysWhere) {
  Profile profile = round_figures();
  profile.evidence = Evidence{{{100, 100, 1}, {1000, 100, 4}, {100, 100, 32}}, 0.05, 0.02};
  const Uncertainty inside = uncertainty_at(profile, {500, 100, 4, 0.6, 0.02});
  const Uncertainty longer = uncertainty_at(profile, {4000, 100, 1, 4, 0.01});
  EXPECT_TRUE(inside.outside.empty());
  EXPECT_EQ(longer.outside, std::vector<std::string>{"4,000 prompt tokens (measured: 100 to 1,000)"});
  EXPECT_GT(longer.tpot, inside.tpot);
  EXPECT_EQ(uncertainty_at(profile, {1000, 100, 32, 2, 0.1}).outside.front(),
            "33,600 tokens in the KV cache (measured: 150 to 4,800)");
  EXPECT_GT(uncertainty_at(profile, {500, 100, 4, 0.6, 0.02, true}).tpot, inside.tpot);
}

TEST(LeastSquares, SolvesACoupledPair) {
  const auto residuals = [](const Vector& x) {
    return Vector{100 * (x[0] + x[1] - 3), 100 * (x[0] * x[1] - 2), 100 * (x[0] - 1)};
  };
  const Vector solution = least_surprising(residuals, {0.9, 1.9});
  EXPECT_NEAR(solution[0], 1, 1e-2);
  EXPECT_NEAR(solution[1], 2, 1e-2);
}

}  // namespace
}  // namespace inferometer::sim
