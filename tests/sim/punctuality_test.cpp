#include "sim/server/punctuality.hpp"

#include <gtest/gtest.h>

namespace inferometer::sim {
namespace {

// Writes 1,000 tokens every 10 ms for a while, of which some are 20 ms late.
int warnings(Duration length, std::int64_t late_tokens) {
  Punctuality punctuality;
  int count = 0;
  for (Instant at; at < Instant{length}; at += 10ms) {
    if (punctuality.note(1000 - late_tokens, at - 1ms, at)) ++count;
    if (punctuality.note(late_tokens, at - 20ms, at)) ++count;
  }
  return count;
}

TEST(Punctuality, WarnsOnceAMinuteWhileOverATenthIsLate) {
  EXPECT_EQ(warnings(150s, 90), 0);
  EXPECT_EQ(warnings(150s, 110), 3);
}

}  // namespace
}  // namespace inferometer::sim
