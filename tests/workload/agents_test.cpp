#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "sessions/agents/shape.hpp"

namespace inferometer::workload {
namespace {

using testing::ElementsAre;

Distribution exactly(std::int64_t value) {
  return {Distribution::Type::fixed, value, value, static_cast<double>(value)};
}

Distribution between(std::int64_t least, std::int64_t most) {
  return {Distribution::Type::uniform, least, most};
}

AgentsPlan plain() {
  AgentsPlan plan;
  plan.theme_weights = {1, 0, 0, 0};
  plan.system_length = 100;
  plan.input_length = exactly(50);
  plan.output_length = exactly(20);
  plan.rounds = plan.tool_steps = plan.parallel_calls = exactly(1);
  plan.tools = plan.sub_agents = exactly(2);
  plan.max_depth = 1;
  plan.max_calls = 64;
  plan.tool_time_us = exactly(1000);
  plan.think_time_us = exactly(60'000'000);
  return plan;
}

std::vector<std::string> ids_of(const AgentSession& session) {
  std::vector<std::string> ids(session.turns.size());
  std::ranges::transform(session.turns, ids.begin(), &Turn::id);
  return ids;
}

TEST(Agents, AParentHearsFromEachSubAgentInTurn) {
  AgentsPlan plan = plain();
  plan.fanout_probability = 1;
  const AgentSession session = shape_session(plan, "s", 15s, Rng{1});
  EXPECT_THAT(ids_of(session), ElementsAre("s:r0:principal", "s:r0:d0:spawn", "s:r0:d1:sub0:principal",
                                           "s:r0:d1:sub0:t0", "s:r0:d1:sub1:principal", "s:r0:d1:sub1:t0",
                                           "s:r0:d0:dispatch_ack", "s:r0:d0:notify0", "s:r0:d0:notify1"));
  EXPECT_THAT(session.turns[6].after, ElementsAre(1));
  EXPECT_THAT(session.turns[8].after, ElementsAre(5, 7));
  EXPECT_EQ(session.calls[7].text_tokens, 48);
  EXPECT_EQ(session.calls[8].text_tokens, 20);
}

TEST(Agents, CompactionStartsAfreshOnceTheHistoryReachesTheTrigger) {
  AgentsPlan plan = plain();
  plan.rounds = exactly(4);
  plan.tools = exactly(0);
  plan.compaction = {exactly(220), exactly(60)};  // The prompts are 150, 220, 160 and 230 tokens.
  const AgentSession session = shape_session(plan, "s", 15s, Rng{1});
  ASSERT_EQ(session.turns.size(), 4);
  EXPECT_EQ(session.turns[1].segments.front().kind, Segment::Kind::shared);
  EXPECT_EQ(session.turns[2].segments.front().kind, Segment::Kind::own);
  EXPECT_EQ(session.calls[2].lines.back().tokens, 60);
  EXPECT_EQ(session.turns[2].wait, 15s);
  EXPECT_EQ(session.turns[3].segments.front().kind, Segment::Kind::shared);
}

TEST(Agents, ThemesFollowTheirWeights) {
  AgentsPlan plan = plain();
  plan.theme_weights = {0, 3, 0, 1};
  std::array<int, 4> counts{};
  for (Seed seed = 0; seed < 1000; ++seed)
    ++counts[static_cast<std::size_t>(shape_session(plan, "s", 1s, Rng{seed}).theme)];
  EXPECT_EQ(counts[0] + counts[2], 0);
  EXPECT_NEAR(counts[1], 750, 50);
}

TEST(Agents, AnyBudgetIsKeptAndEveryToolCallGetsItsResult) {
  AgentsPlan plan = plain();
  plan.rounds = plan.tool_steps = plan.parallel_calls = plan.tools = plan.sub_agents = between(0, 4);
  plan.fanout_probability = 0.6;
  plan.max_depth = 3;
  for (Seed seed = 0; seed < 500; ++seed) {
    plan.max_calls = 1 + static_cast<std::int64_t>(seed % 50);
    const AgentSession session = shape_session(plan, "s", 1s, Rng{seed});
    ASSERT_LE(std::ssize(session.turns), plan.max_calls) << seed;
    std::vector<std::size_t> results(session.calls.size());
    for (const AgentCall& call : session.calls) {
      for (const AgentLine& line : call.lines) {
        if (line.kind == AgentLine::Kind::result || line.kind == AgentLine::Kind::launched)
          ++results[line.of];
      }
    }
    for (std::size_t i = 0; i < results.size(); ++i)
      ASSERT_EQ(results[i], session.calls[i].tools.size()) << seed;
    EXPECT_TRUE(session.calls.back().is_root && session.turns.back().is_for_user) << seed;
  }
}

}  // namespace
}  // namespace inferometer::workload
