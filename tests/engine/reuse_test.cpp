#include "engine/live/reuse.hpp"

#include <gtest/gtest.h>

namespace inferometer::engine {
namespace {

std::string repeated(std::string_view word, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text.append(word).push_back(' ');
  return text;
}

Request asking(std::string_view word, Sharing sharing = {.scope = 1}) {
  return {.messages = {{"system", repeated("extraordinarily", 300)}, {"user", repeated(word, 100)}},
          .sharing = sharing};
}

TEST(Reuse, IsTheShareOfTokensThatAnEarlierPromptStartedWith) {
  ReuseEstimator reuse;
  EXPECT_EQ(reuse.add(asking("a"), 0), 0);
  EXPECT_EQ(reuse.add(asking("b"), 0), 0.75);
  EXPECT_EQ(reuse.add(asking("a"), 0), 1);
}

TEST(Reuse, EndsAtTheSystemPromptInALaterPass) {
  ReuseEstimator reuse;
  reuse.add(asking("a"), 0);
  EXPECT_EQ(reuse.add(asking("a", {.scope = 1, .pass = 1}), 0), 0.75);
}

TEST(Reuse, StaysWithinAScopeAServerAndAnAdapter) {
  ReuseEstimator reuse;
  reuse.add(asking("a"), 0);
  EXPECT_EQ(reuse.add(asking("a", {.scope = 2}), 0), 0);
  EXPECT_EQ(reuse.add(asking("a"), 1), 0);
  Request adapted = asking("a");
  adapted.tags.adapter = "sql";
  EXPECT_EQ(reuse.add(adapted, 0), 0);
  EXPECT_EQ(reuse.add(asking("a", {}), 0), std::nullopt);
}

}  // namespace
}  // namespace inferometer::engine
