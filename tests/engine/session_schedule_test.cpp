#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "base/random.hpp"
#include "engine/control/session_schedule.hpp"
#include "sessions/chain.hpp"

namespace inferometer::engine {
namespace {

using testing::ElementsAre;
using enum TurnState;

struct Fate {
  Duration latency = 1s;
  TurnState state = completed;
};

struct Sent {
  Duration due, end;
};

// Runs a schedule on a clock of its own, against a server that does as `fate` says.
struct Rehearsal {
  workload::SessionLimits limits;
  std::vector<workload::SessionGraph> graphs;
  std::function<Fate(TurnKey)> fate = [](TurnKey) { return Fate{}; };
  Duration gap{};  // Between arrivals.
  Duration stop_at = Duration::max();

  std::map<TurnKey, Sent> sent;
  std::map<std::uint64_t, SessionRecord> records;
  std::int64_t peak = 0;

  void run() {
    SessionSchedule schedule{limits};
    for (std::uint64_t number = 0; number < graphs.size(); ++number) {
      schedule.offer({.number = number,
                      .graph = std::make_shared<workload::SessionGraph>(graphs[number]),
                      .arrives = gap * static_cast<std::int64_t>(number)});
    }
    schedule.close();
    std::multimap<Duration, TurnKey> landing;
    for (Duration now{}; !schedule.is_done();) {
      if (now >= stop_at) schedule.stop(now);
      start_turns(schedule, now, landing);
      Duration next = schedule.next_wake(true).value_or(Duration::max());
      if (!landing.empty()) next = std::min(next, landing.begin()->first);
      if (now < stop_at) next = std::min(next, stop_at);
      ASSERT_TRUE(next < Duration::max() || schedule.is_done()) << "the schedule is stuck";
      now = std::max(now, next);
      if (!landing.empty() && landing.begin()->first <= now)
        finish(schedule, landing.extract(landing.begin()).mapped());
    }
    ASSERT_TRUE(landing.empty());
    peak = schedule.peak_open();
    for (SessionRecord& record : schedule.take_ended())
      ASSERT_TRUE(records.emplace(record.number, record).second);
    for (const workload::PlannedSession& left : schedule.take_upcoming())
      ASSERT_TRUE(records.emplace(left.number, unstarted(left, {})).second);
  }

  void start_turns(SessionSchedule& schedule, Duration now, std::multimap<Duration, TurnKey>& landing) {
    while (const auto key = schedule.next_to_build(now)) schedule.built(*key, now);
    while (const auto launch = schedule.next_to_send(now)) {
      const Duration end = std::max(now, launch->due) + fate(launch->key).latency;
      ASSERT_TRUE(sent.emplace(launch->key, Sent{std::max(now, launch->due), end}).second);
      landing.emplace(end, launch->key);
    }
  }

  void finish(SessionSchedule& schedule, TurnKey key) const {
    SessionSchedule::Ending ending{.state = fate(key).state, .at = sent.at(key).end};
    if (ending.state == failed) ending.error = RequestError{"TimeoutError", "too slow"};
    schedule.ended(key, ending);
  }

  Duration due(std::uint64_t session, std::uint32_t turn) const { return sent.at({session, turn}).due; }
};

workload::SessionGraph chain(int turns, Duration wait) {
  workload::SessionGraph graph;
  for (int i = 0; i < turns; ++i) add_next_turn(graph, 1, wait);
  return graph;
}

// workload::Turn 0 starts 1 and 2. workload::Turn 3 follows 2, and turn 4 follows 1 and 3.
workload::SessionGraph fork_and_join() {
  workload::SessionGraph graph;
  graph.turns = {{}, {.after = {0}}, {.after = {0}}, {.after = {2}}, {.after = {1, 3}, .wait = 500ms}};
  return graph;
}

TEST(SessionSchedule, AThinkingSessionKeepsItsPlace) {
  Rehearsal stage{.limits = {.places = 1}, .graphs = {chain(2, 2500ms), chain(1, {})}};
  stage.run();
  EXPECT_EQ(stage.due(0, 1), 3500ms);
  EXPECT_EQ(stage.due(1, 0), 4500ms);
  EXPECT_EQ(stage.records.at(0).end, 4500ms);
  EXPECT_EQ(stage.records.at(1).outcome, Outcome::success);
}

TEST(SessionSchedule, StopsOnceEnoughSessionsHaveEnded) {
  Rehearsal stage{.limits = {.places = 2, .stops_after = 2},
                  .graphs = {chain(1, {}), chain(5, 500ms), chain(1, {})}};
  stage.run();
  EXPECT_EQ(stage.records.at(2).end, 2s);
  EXPECT_THAT(stage.records.at(1).turns, ElementsAre(completed, completed, skipped, skipped, skipped));
}

TEST(SessionSchedule, AWaitingTurnHoldsNoSlot) {
  Rehearsal stage{.limits = {.in_flight = 1}, .graphs = {chain(2, 10s), chain(3, {})}};
  stage.run();
  EXPECT_EQ(stage.due(1, 2), 3s);
  EXPECT_EQ(stage.due(0, 1), 11s);
}

TEST(SessionSchedule, ATurnWaitsForTheLastOfItsPredecessors) {
  Rehearsal stage{.graphs = {fork_and_join()}};
  stage.run();
  EXPECT_EQ(stage.due(0, 1), stage.due(0, 2));
  EXPECT_EQ(stage.due(0, 4), 3500ms);
}

TEST(SessionSchedule, AFailedSessionStartsNothingMoreAndDrainsBeforeItIsReplaced) {
  Rehearsal stage{.limits = {.places = 1}, .graphs = {fork_and_join(), chain(1, {})}};
  stage.fate = [](TurnKey key) { return key.turn == 1 ? Fate{1s, failed} : Fate{key.turn == 2 ? 5s : 1s}; };
  stage.run();
  EXPECT_THAT(stage.records.at(0).turns, ElementsAre(completed, failed, completed, skipped, skipped));
  EXPECT_EQ(stage.records.at(0).error->type, "TimeoutError");
  EXPECT_EQ(stage.due(1, 0), 6s);
}

TEST(SessionSchedule, AConversationGoesOnAfterAFailureWithoutThinking) {
  Rehearsal stage{.graphs = {chain(3, 10s)}};
  stage.fate = [](TurnKey key) { return Fate{1s, key.turn == 0 ? failed : completed}; };
  stage.run();
  EXPECT_EQ(stage.due(0, 1), 1s);
  EXPECT_THAT(stage.records.at(0).turns, ElementsAre(failed, completed, completed));
  EXPECT_EQ(stage.records.at(0).outcome, Outcome::failure);
}

TEST(SessionSchedule, SessionsThatAreCutOffUnstartedOrUnbuildableAllHaveRecords) {
  Rehearsal stage{.limits = {.places = 1}, .graphs = {{}, chain(3, 10s), chain(2, {})}, .stop_at = 5s};
  stage.graphs[0].fault = "a tool call has no id";
  stage.run();
  EXPECT_EQ(stage.records.at(0).error->message, "a tool call has no id");
  EXPECT_THAT(stage.records.at(1).turns, ElementsAre(completed, skipped, skipped));
  EXPECT_EQ(stage.records.at(1).outcome, Outcome::cancelled);
  EXPECT_FALSE(stage.records.at(2).started);
}

TEST(SessionSchedule, ARateIsNotMadeUpForWithABurst) {
  Rehearsal stage{.limits = {.places = 2}, .graphs = std::vector(4, chain(1, {})), .gap = 1s};
  stage.fate = [](TurnKey key) { return Fate{key.session == 0 ? 10s : 9s}; };
  stage.run();
  EXPECT_THAT((std::array{stage.due(1, 0), stage.due(2, 0), stage.due(3, 0)}), ElementsAre(1s, 10s, 11s));
}

TEST(SessionSchedule, PlacesRampUpAndNoSessionStartsAfterTheDuration) {
  Rehearsal stage{.limits = {.places = 4, .ramp_up = 4s, .admits_until = 2500ms},
                  .graphs = std::vector(9, chain(2, 10s))};
  stage.run();
  EXPECT_EQ(stage.due(2, 0), 2s);
  EXPECT_EQ(stage.sent.size(), 6);
}

TEST(SessionSchedule, ThePeakLeavesOutSessionsThatAreOnlyPrepared) {
  Rehearsal stage{.graphs = std::vector(50, chain(1, {})), .gap = 100ms};
  stage.run();
  EXPECT_EQ(stage.peak, 10);
}

workload::SessionGraph random_graph(Rng& rng) {
  workload::SessionGraph graph;
  graph.outlives_failures = rng.below(2) == 0;
  graph.turns.resize(rng.below(8));
  for (std::uint32_t turn = 0; turn < graph.turns.size(); ++turn) {
    graph.turns[turn].wait = 100ms * static_cast<std::int64_t>(rng.below(8));
    for (std::uint32_t earlier = 0; earlier < turn; ++earlier) {
      if (rng.below(3) == 0) graph.turns[turn].after.push_back(earlier);
    }
  }
  return graph;
}

Rehearsal random_stage(Seed seed) {
  Rng rng{seed};
  const auto sometimes = [&] { return rng.below(3) == 0; };
  const auto up_to = [&](std::uint64_t most) { return 1 + static_cast<std::int64_t>(rng.below(most)); };
  Rehearsal stage;
  if (!sometimes()) stage.limits.places = up_to(6);
  if (sometimes()) stage.limits.in_flight = up_to(4);
  stage.limits.in_flight_is_cap = sometimes();
  if (sometimes()) stage.limits.ramp_up = 1s * up_to(3);
  if (sometimes()) stage.limits.admits_until = 1s * up_to(20);
  if (sometimes()) stage.limits.sends_until = 1s * up_to(20);
  if (sometimes()) stage.gap = 100ms * up_to(10);
  if (sometimes()) stage.stop_at = 1s * up_to(20);
  for (std::int64_t i = up_to(30); i > 0; --i) stage.graphs.push_back(random_graph(rng));
  stage.fate = [seed](TurnKey key) {
    Rng draw = rng_for(seed, "fate", key.session).fork(key.turn);
    const std::array fates{Fate{5s, failed}, Fate{1ms, failed}, Fate{200ms, cancelled}};
    const std::uint64_t choice = draw.below(15);
    return choice < fates.size() ? fates[choice] : Fate{10ms * static_cast<std::int64_t>(1 + draw.below(99))};
  };
  return stage;
}

std::int64_t most_at_once(const std::vector<Sent>& spans) {
  std::multiset<std::pair<Duration, int>> changes;
  for (const Sent& span : spans) changes.insert({{span.due, 1}, {span.end, -1}});
  std::int64_t most = 0;
  for (std::int64_t open = 0; const auto& change : changes) most = std::max(most, open += change.second);
  return most;
}

TEST(SessionSchedule, EveryTurnEndsOnceAndInOrderWhateverFails) {
  for (Seed seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Rehearsal stage = random_stage(seed);
    ASSERT_NO_FATAL_FAILURE(stage.run());
    ASSERT_EQ(stage.records.size(), stage.graphs.size());
    std::vector<Sent> sessions;
    std::vector<Sent> requests;
    for (const auto& [number, record] : stage.records) {
      if (record.started) sessions.push_back({record.start, record.end});
      ASSERT_EQ(record.turns.size(), stage.graphs[number].turns.size());
      ASSERT_EQ(record.error.has_value(), record.outcome == Outcome::failure);
      for (std::uint32_t turn = 0; turn < record.turns.size(); ++turn) {
        const TurnKey key{number, turn};
        ASSERT_EQ(record.turns[turn], stage.sent.contains(key) ? stage.fate(key).state : skipped);
      }
    }
    for (const auto& [key, span] : stage.sent) {
      requests.push_back(span);
      for (const std::uint32_t earlier : stage.graphs[key.session].turns[key.turn].after)
        ASSERT_GE(span.due, stage.sent.at({key.session, earlier}).end);
    }
    ASSERT_LE(most_at_once(sessions), stage.limits.places.value_or(1000));
    ASSERT_LE(most_at_once(requests), stage.limits.in_flight.value_or(1000));
  }
}

}  // namespace
}  // namespace inferometer::engine
