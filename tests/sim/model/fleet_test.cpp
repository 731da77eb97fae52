#include "sim/model/fleet.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <deque>
#include <vector>

#include "sim/model/bench.hpp"

namespace inferometer::sim {
namespace {

// A step takes 10 ms, plus 1 ms for each decoder and 0.1 ms for each prompt token.
SchedulerSettings replica(std::int64_t blocks = 1000) {
  const StepCost cost{.overhead = 0.01, .per_prefill_token = 1e-4, .per_decode_token = 1e-3};
  return {.cache = {.blocks = blocks, .keeps_prefixes = true}, .batching = Batching{.cost = cost}};
}

Demand asking(Duration arrival, std::int64_t prompt, std::int64_t output, BlockHashes blocks = {}) {
  return {
      .arrival = at(arrival), .prompt_tokens = prompt, .output_tokens = output, .blocks = std::move(blocks)};
}

std::deque<Fleet::Job> serve(Fleet&& fleet, const std::vector<Demand>& demands) {
  std::deque<Fleet::Job> jobs;
  for (const Demand& demand : demands) {
    while (fleet.next_event() < demand.arrival) fleet.advance();
    EXPECT_TRUE(fleet.submit(jobs.emplace_back(), demand));
  }
  while (fleet.next_event() != Instant::max()) fleet.advance();
  return jobs;
}

TEST(Fleet, TakesSteadyStepsAtOnceUntilARequestArrives) {
  auto jobs = serve(Fleet{replica(), {}, Detail::gaps}, {asking(0ms, 100, 50), asking(100ms, 200, 1)});
  EXPECT_THAT(jobs[0].chunks(),
              testing::ElementsAre(Chunk{20ms, 1}, Chunk{108ms, 8}, Chunk{139ms, 1}, Chunk{579ms, 40}));
  EXPECT_THAT(jobs[1].chunks(), testing::ElementsAre(Chunk{139ms, 1}));
}

TEST(Fleet, WithLookaheadARequestAlsoMissesTheNextStep) {
  SchedulerSettings settings = replica();
  settings.batching->lookahead = true;
  auto jobs = serve(Fleet{settings}, {asking(0ms, 100, 50), asking(100ms, 200, 1)});
  EXPECT_THAT(jobs[0].chunks(), testing::ElementsAre(Chunk{20ms, 1}, Chunk{579ms, 49}));
  EXPECT_EQ(jobs[1].chunks().front().at, 150ms);
}

// The other scheduler takes each step by itself, and knows each block by its own hash.
RC_GTEST_PROP(Fleet, GivesTheTimesOfSingleStepsAndSingleBlocks, (Seed seed, bool lookahead)) {
  Rng rng{seed};
  const auto below = [&](std::int64_t bound) { return static_cast<std::int64_t>(rng.below(bound)); };
  SchedulerSettings settings = replica(40 + below(200));
  settings.slots = 1 + below(12);
  settings.batching->token_budget = 50 + below(500);
  settings.batching->entry.fixed = below(30) * 1ms;
  settings.batching->cost.per_context_token = 1e-6;
  settings.batching->lookahead = lookahead;
  Bench bench{settings};
  std::vector<Demand> demands;
  Duration time = 500ns;  // Never within rounding of a step's end.
  for (std::uint64_t i = 0; i < 30; ++i, time += 1ms + below(1500) * 1ms + 3ns) {
    const std::uint64_t group = 1 + rng.below(3);
    const std::int64_t prompt = 81 + below(200);
    const std::int64_t output = 1 + below(300);
    BlockHashes blocks = text(group, 5);
    const std::int64_t full = (prompt + output) / 16;
    blocks.reply = *text(100 + i, static_cast<std::size_t>(full - 5)).prompt;
    bench.submit(asking(time, prompt, output, blocks));
    demands.push_back(asking(time, prompt, output, {.runs = {{group, 5}, {100 + i, full}}}));
  }
  bench.run();
  auto jobs = serve(Fleet{settings}, demands);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Probe& probe = bench.probes[i];
    RC_ASSERT(jobs[i].cached_tokens() == probe.admission.cached_tokens);
    RC_ASSERT(std::chrono::abs(jobs[i].chunks().front().at - probe.times.front()) < 20us);
    RC_ASSERT(std::chrono::abs(jobs[i].chunks().back().at - probe.times.back()) < 20us);
  }
}

TEST(Fleet, RoutersDifferInWhereTheThirdRequestGoes) {
  const BlockHashes prefix{.runs = {{7, 10}}};
  const auto third = [&](Router router, std::int64_t first_output, std::int64_t second_output) {
    auto jobs = serve(Fleet{replica(), {.replicas = 2, .router = router}},
                      {asking(0ms, 10, first_output), asking(0ms, 170, second_output, prefix),
                       asking(99ms, 170, 1, prefix)});
    return jobs[2].cached_tokens();
  };
  EXPECT_EQ(third(Router::round_robin, 100, 1), 0);
  EXPECT_EQ(third(Router::least_loaded, 100, 1), 160);
  EXPECT_EQ(third(Router::least_loaded, 1, 100), 0);
  EXPECT_EQ(third(Router::prefix_aware, 1, 100), 160);
}

TEST(Fleet, APrefillPoolKeepsPromptsFromStallingRepliesAtThePriceOfATransfer) {
  const FleetPlan plan{.prefill_replicas = 1, .transfer_latency = 2ms, .transfer_per_token = 10us};
  auto jobs = serve(Fleet{replica(), plan}, {asking(0ms, 100, 50), asking(100ms, 1000, 1)});
  // 20 ms to read, 3 to hand over, and a step of 11. The other request adds 1 ms to one step.
  EXPECT_THAT(jobs[0].chunks(), testing::ElementsAre(Chunk{34ms, 1}, Chunk{574ms, 49}));
  EXPECT_EQ(jobs[1].chunks().front().at, 244ms);
}

TEST(Fleet, ACancelledRequestFreesItsSlotAtTheNextStep) {
  SchedulerSettings settings = replica();
  settings.slots = 1;
  Fleet fleet{settings};
  Fleet::Job first;
  Fleet::Job second;
  ASSERT_TRUE(fleet.submit(first, asking(0ms, 100, 200)) && fleet.submit(second, asking(0ms, 100, 1)));
  while (fleet.next_event() < at(50ms)) fleet.advance();
  fleet.cancel(first, at(50ms));
  while (fleet.next_event() != Instant::max()) fleet.advance();
  EXPECT_EQ(second.chunks().front().at, 73ms);
}

}  // namespace
}  // namespace inferometer::sim
