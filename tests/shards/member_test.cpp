#include "shards/member.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <map>

#include "base/file.hpp"

namespace inferometer::shards {
namespace {

using testing::HasSubstr;

// Shards that take turns at a board, on a clock of the test's.
class Room {
 public:
  explicit Room(std::uint32_t count) : count_{count} {}

  void launch(std::uint32_t rank, Duration skew = {}, std::vector<records::Fact> facts = {}) {
    Presence own;
    own.shard = {rank, count_};
    own.process = own.seed = ++launched_;
    own.facts = std::move(facts);
    skews_[rank] = skew;
    members_.insert_or_assign(rank, Member{own, {.timeouts = {.join = 10s, .silence = 2s}}, time_ + skew});
  }

  void kill(std::uint32_t rank) { members_.erase(rank); }
  void freeze_all(Duration length) { time_ += length; }
  Member& operator[](std::uint32_t rank) { return members_.at(rank); }

  // By the true clock.
  WallTime start_of(std::uint32_t rank, std::uint32_t step) {
    return (*this)[rank].own_anchor() + (*this)[rank].start_of(step).value() - skews_[rank];
  }
  WallTime time() const { return time_; }

  void pass(Duration length) {
    for (const WallTime end = time_ + length; time_ < end; time_ += 20ms) {
      for (auto& [rank, member] : members_) {
        const WallTime own_time = (time_ += 10ms) + skews_[rank];
        board_[rank] = records::to_json(member.speak(own_time, 500ms));
        for (const auto& [other, text] : board_) member.hear(other, records::parse_presence(text), own_time);
        member.reflect(own_time, /*was_heard=*/true);
      }
    }
  }

 private:
  std::uint32_t count_;
  std::uint64_t launched_ = 0;
  WallTime time_{24h * 20'000};
  std::map<std::uint32_t, Member> members_;
  std::map<std::uint32_t, Duration> skews_;
  std::map<std::uint32_t, std::string> board_;
};

Room joined(std::uint32_t count) {
  Room room{count};
  for (std::uint32_t rank = 0; rank < count; ++rank) room.launch(rank);
  room.pass(1s);
  return room;
}

TEST(Member, ShardsStartTogetherWhateverTheirLaunchesAndClocks) {
  EXPECT_TRUE(rc::check([](std::int32_t skew_ms, std::uint8_t delay) {
    Room room{3};
    room.launch(2, std::chrono::milliseconds{skew_ms});
    room.pass(10ms * delay);
    room.launch(0);
    room.launch(1);
    room.pass(1s);
    for (const std::uint32_t rank : {1U, 0U, 2U}) {
      RC_ASSERT(room[rank].own().pact.value().seed == 2U);
      RC_ASSERT(!room[1].start_of(1));
      room[rank].get_ready(1);
      room.pass(200ms);
    }
    const Duration error = room[0].own().pact->sharding.shards[2].clock_error;
    RC_ASSERT(room.start_of(0, 1) > room.time());
    RC_ASSERT(room.start_of(0, 1) == room.start_of(1, 1));
    RC_ASSERT(std::chrono::abs(room.start_of(2, 1) - room.start_of(0, 1)) <= error);
    RC_ASSERT(error <= 50ms);
  }));
}

TEST(Member, WhatAKilledRunLeftIsNoShard) {
  Room room = joined(2);
  room.kill(0);
  room.launch(1);
  room.pass(9s);
  EXPECT_FALSE(room[1].own().pact);
  EXPECT_FALSE(room[1].dismissal());
  room.pass(2s);
  EXPECT_THAT(room[1].own().pact.value().processes, testing::ElementsAre(0, 3));
}

TEST(Member, ALeaderThatDiesWhileJoiningIsReplaced) {
  Room room{3};
  room.launch(0);
  room.launch(1);
  room.pass(1s);
  room.kill(0);
  room.launch(2);
  room.pass(11s);
  EXPECT_THAT(room[2].own().pact.value().processes, testing::ElementsAre(0, 2, 3));
}

TEST(Member, ARestartedShardIsTurnedAway) {
  Room room = joined(2);
  room.launch(1);
  room.pass(3s);
  EXPECT_THAT(room[1].dismissal().value().problem, HasSubstr("already begun"));
  EXPECT_THAT(room[0].own().lost, testing::ElementsAre(1));
}

TEST(Member, AShardThatComesAfterTheEndDoesNotRunAlone) {
  Room room{2};
  room.launch(0);
  room.pass(11s);
  room.kill(0);
  room.launch(1);
  room.pass(11s);
  EXPECT_FALSE(room[1].own().pact);
  EXPECT_THAT(room[1].dismissal().value().problem, HasSubstr("went on without this shard"));
}

TEST(Member, NorDoSeveralThatComeAfterTheEnd) {
  Room room{3};
  room.launch(0);
  room.pass(11s);
  room.kill(0);
  room.launch(1);
  room.launch(2);
  room.pass(11s);
  for (const std::uint32_t rank : {1U, 2U}) {
    EXPECT_FALSE(room[rank].own().pact);
    EXPECT_THAT(room[rank].dismissal().value().problem, HasSubstr("went on without this shard"));
  }
}

TEST(Member, AShardThatMissedOneRunHasAPartInTheNext) {
  Room room{3};
  room.launch(0);
  room.launch(1);
  room.pass(11s);
  room.kill(0);
  room.launch(1);
  room.launch(2);
  room.pass(11s);
  EXPECT_FALSE(room[2].dismissal());
  EXPECT_THAT(room[2].own().pact.value().processes, testing::ElementsAre(0, 3, 4));
}

TEST(Member, AShardThatWakesInALaterRunStaysOut) {
  Room room = joined(2);
  Member sleeper = room[1];
  room.launch(0);
  room.launch(1);
  room.pass(1s);
  sleeper.hear(0, room[0].own(), room.time());
  EXPECT_FALSE(sleeper.dismissal());  // A stray launch is soon overwritten by the true shard.
  for (Duration awake{}; awake < 3s; awake += 100ms) sleeper.reflect(room.time() + awake, /*was_heard=*/true);
  EXPECT_THAT(sleeper.dismissal().value().problem, HasSubstr("a later run"));
}

TEST(Member, ThoseWhoHoldUpAStageAreKnown) {
  Room room = joined(3);
  room[0].get_ready(1);
  room[2].get_ready(1);
  room.pass(200ms);
  EXPECT_THAT(room[0].unready(), testing::ElementsAre(1));
}

TEST(Member, ARefusalWaitsForTheLastShard) {
  Room room{3};
  room.launch(0, {}, {{"load.interval", "1"}});
  room.launch(1, {}, {{"load.interval", "2"}});
  room.pass(1s);
  EXPECT_FALSE(room[0].dismissal());
  room.launch(2, {}, {{"load.interval", "1"}});
  room.pass(1s);
  EXPECT_THAT(room[2].dismissal().value().problem,
              HasSubstr("load.interval is 1 for shard 0 and 2 for shard 1"));
}

TEST(Member, AStartThatWaitedForADeadShardIsStillAhead) {
  Room room = joined(3);
  room.kill(0);
  room[1].get_ready(1);
  room[2].get_ready(1);
  room.pass(2300ms);
  EXPECT_EQ(room.start_of(1, 1), room.start_of(2, 1));
  EXPECT_GT(room.start_of(1, 1), room.time());
}

TEST(Member, AStageEndsWithItsLastShard) {
  Room room = joined(2);
  room[0].end_stage({.step = 1, .at = 3s, .reach = 41});
  room.pass(200ms);
  EXPECT_FALSE(room[0].end_of_all());
  room[1].end_stage({.step = 1, .at = 4s, .reach = 38});
  room.pass(200ms);
  EXPECT_EQ(room[0].end_of_all().value().at, 4s);
  EXPECT_EQ(room[1].end_of_all().value().reach, 41);
}

TEST(Member, TheNextMergesIfTheFirstDiesAtIt) {
  Room room = joined(3);
  for (const std::uint32_t rank : {0U, 1U, 2U}) room[rank].finish();
  room.pass(200ms);
  EXPECT_TRUE(room[0].is_to_merge());
  EXPECT_FALSE(room[1].is_to_merge());
  room.kill(0);
  room.pass(3s);
  EXPECT_TRUE(room[1].is_to_merge());
  room[1].leave("", 3);
  room.pass(200ms);
  EXPECT_FALSE(room[2].is_to_merge());
  EXPECT_EQ(room[2].own().exit_code, 3);
}

TEST(Member, APauseOfAllLosesNobody) {
  Room room = joined(2);
  room.freeze_all(1min);
  room.pass(1s);
  EXPECT_THAT(room[0].own().lost, testing::IsEmpty());
  EXPECT_FALSE(room[0].dismissal());
}

TEST(Presence, TheFirstFormatIsRead) {
  const Presence presence = records::parse_presence(
      read_file("tests/fixtures/shards-v1/shard-1/presence.json", records::max_presence_bytes));
  EXPECT_EQ(presence.shard.rank, 1);
  EXPECT_EQ(presence.state, Presence::State::left);
  EXPECT_EQ(presence.pact.value().processes.at(1), presence.process);
  EXPECT_EQ(presence.exit_code, 0);
}

}  // namespace
}  // namespace inferometer::shards
