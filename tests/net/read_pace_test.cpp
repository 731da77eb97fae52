#include "net/read_pace.hpp"

#include <gtest/gtest.h>

namespace inferometer::net {
namespace {

// Replies of 100 tokens, read every `spacing`.
struct Traffic {
  explicit Traffic(bool ends_release = false) : pace{ends_release} {}

  void stream(int replies, Duration gap, Duration spacing = 30us) {
    for (int token = 0; token < 100 * replies; ++token) {
      pace.on_gap(gap, token % 100 == 0);
      pace.on_reads(1, time += spacing);
      if (token % 100 == 99) pace.on_end(true);
    }
  }

  ReadPace pace;
  Instant time;
};

TEST(ReadPace, PausesForAQuarterOfTheSmallestGapOnceItHasSeenEnough) {
  Traffic traffic;
  traffic.stream(10, 50ms);
  EXPECT_EQ(traffic.pace.pause(), 0s);
  traffic.stream(30, 50ms);
  EXPECT_EQ(traffic.pace.pause(), ReadPace::longest_pause);
  traffic.pace.on_gap(1ms, false);
  EXPECT_EQ(traffic.pace.pause(), 250us);
}

TEST(ReadPace, DoesNotPauseForThousandsOfGapsAfterAMergedRead) {
  Traffic traffic;
  traffic.stream(40, 10ms);
  traffic.pace.on_gap(0s, false);
  traffic.stream(19, 10ms);
  EXPECT_EQ(traffic.pace.pause(), 0s);
  traffic.stream(22, 10ms);
  EXPECT_EQ(traffic.pace.pause(), ReadPace::longest_pause);
}

TEST(ReadPace, RemembersAMergedFirstTokenHoweverLongTheRepliesAre) {
  Traffic traffic;
  traffic.stream(40, 10ms);
  traffic.pace.on_gap(0s, true);
  for (int gap = 0; gap < 100'000; ++gap) traffic.pace.on_gap(10ms, false);
  EXPECT_EQ(traffic.pace.pause(), 0s);
}

TEST(ReadPace, LearnsOfCloseFirstTokensThatComeOnceInHundredsOfReplies) {
  Traffic traffic;
  int surprises = 0;
  for (int round = 0; round < 20; ++round) {
    traffic.stream(200, 10ms);
    surprises += traffic.pace.pause() > 300us ? 1 : 0;
    traffic.pace.on_gap(300us, true);
  }
  EXPECT_LE(surprises, 2);
}

TEST(ReadPace, DoesNotPauseUnderALoadTooLightToGain) {
  Traffic traffic;
  traffic.stream(40, 10ms, 500us);
  EXPECT_EQ(traffic.pace.pause(), 0s);
}

TEST(ReadPace, DoesNotPauseWhileEndsThatReleaseRequestsComeUnforeseen) {
  Traffic open{false};
  Traffic closed{true};
  for (Traffic* traffic : {&open, &closed}) {
    traffic->stream(40, 10ms);
    EXPECT_GT(traffic->pace.pause(), 0s);
    traffic->pace.on_end(false);
    traffic->stream(100, 10ms);
  }
  EXPECT_GT(open.pace.pause(), 0s);
  EXPECT_EQ(closed.pace.pause(), 0s);
  closed.stream(100, 10ms);
  EXPECT_GT(closed.pace.pause(), 0s);
}

}  // namespace
}  // namespace inferometer::net
