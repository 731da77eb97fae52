#include "engine/control/breakers.hpp"

#include <gtest/gtest.h>

#include "support/records.hpp"

namespace inferometer::engine {
namespace {

using Strings = std::vector<std::string>;

LoadPlan load_with(Strings matches, Strings rules = {}, BreakerTrigger trigger = {}) {
  LoadPlan load;
  load.breakers.push_back({"b", std::move(matches), std::move(rules), {trigger}});
  return load;
}

Record success(Duration end = {}) { return streamed_reply(end - 1s, {{250ms, 1}, {500ms, 2}}, 1s); }
Record failure(Duration end = {}, const std::string& type = "TimeoutError") {
  return failed_request(end - 1s, 1s, type, "too slow");
}

// An x for each record that opened the breaker, and a dot for each other.
std::string openings(const LoadPlan& load, const std::vector<Record>& records) {
  Breakers breakers{load};
  std::string marks;
  for (const Record& record : records) marks += breakers.observe(record) ? 'x' : '.';
  return marks;
}

TEST(Breakers, OnlyAMatchedRequestThatIsNoHitEndsAStreak) {
  const std::vector records{failure(), success(), failure(), failure(), failure()};
  EXPECT_EQ(openings(load_with({"error"}, {}, {.threshold = 2}), records), "..x..");
  EXPECT_EQ(openings(load_with({"@"}, {"error"}, {.threshold = 2}), records), "...x.");
}

TEST(Breakers, WarmUpAndCancelledRequestsAreNotSeen) {
  Record warmup = failure();
  warmup.id.phase = Phase::warmup;
  const Record cancelled{.outcome = Outcome::cancelled};
  EXPECT_EQ(
      openings(load_with({"@"}, {"error"}, {.threshold = 2}), {warmup, failure(), cancelled, failure()}),
      "...x");
}

TEST(Breakers, AWindowKeepsASampleUntilItIsOlderThanTheWindow) {
  const LoadPlan load = load_with({"@"}, {"error"}, {.threshold = 0.5, .window = 10s, .min_samples = 3});
  EXPECT_EQ(openings(load, {failure(0s), success(5s), failure(10s)}), "..x");
  EXPECT_EQ(openings(load, {failure(0s), success(5s), failure(10s + 1ns), success(11s), failure(12s)}),
            "....x");
  // The last is handed in late, and counts as of the one before it.
  EXPECT_EQ(openings(load, {success(0s), success(0s), success(20s), failure(20s), failure(1s)}), "....x");
}

TEST(Breakers, TheSentenceNamesTheBreakerAndItsTrigger) {
  LoadPlan load = load_with({"error.error_type == 'other'"});
  load.breakers.push_back({"errors", {"@"}, {"error"}, {{.threshold = 5}, {.threshold = 0.5, .window = 2s}}});
  Breakers breakers{load};
  EXPECT_EQ(breakers.observe(success()), std::nullopt);
  EXPECT_EQ(breakers.observe(failure()),
            "circuit breaker \"errors\" opened after 1 hit among 2 requests within 2 s, a share of at least "
            "0.5 (trigger: rate_over_window)");
  EXPECT_EQ(Breakers{load}.observe(failure(0s, "other")),
            "circuit breaker \"b\" opened after 1 hit in a row (trigger: consecutive)");
}

TEST(Breakers, ZeroAndAFailedExpressionAreFalse) {
  EXPECT_EQ(openings(load_with({"stage_id"}), {success(), in_stage(1, success())}), ".x");
  EXPECT_EQ(openings(load_with({"contains(error.error_msg, 'slow')"}), {success(), failure()}), ".x");
}

TEST(Breakers, ARequestLooksAsItDoesToInferencePerf) {
  Record record = in_stage(2, success(3s));
  record.due = 1500ms;
  record.tags.adapter = "a";
  record.bodies = {"in", "out", R"({"total_tokens": 13})", {"e1", "e2"}};
  const std::string whole = R"(@ == `{"stage_id": 2, "scheduled_time": 1.5, "start_time": 2, "end_time": 3,
      "request_data": "in", "response_data": "out", "info": {"input_tokens": 10, "lora_adapter": "a",
      "request_metrics": {"text": {"input_tokens": 10}}, "response_metrics": {"output_tokens": 3,
      "server_usage": {"total_tokens": 13}, "response_chunks": ["e1", "e2"], "chunk_times": [2.25, 2.5],
      "output_token_times": [2.25, 2.5, 2.5]}}}`)";
  EXPECT_EQ(openings(load_with({whole}), {record}), "x");
  const std::string failed = R"([error, info] == `[{"error_type": "TimeoutError", "error_msg": "too slow"},
      {"input_tokens": 0, "request_metrics": {"text": {"input_tokens": 0}}}]`)";
  EXPECT_EQ(openings(load_with({failed}), {failure()}), "x");
}

TEST(Breakers, BodiesAreNeededOnlyWhereAnExpressionCanReachThem) {
  for (const char* text : {"@", "error.error_type == 'request_data'", "[error, stage_id]",
                           "info.response_metrics | chunk_times[?@ > `1`]", "error.response_data"}) {
    EXPECT_FALSE(Breakers{load_with({text})}.needs_bodies()) << text;
  }
  for (const char* text :
       {"response_data", "@ | \"request_data\"", "*", "to_string(@)", "[@][0].request_data", "keys(info)",
        "info.response_metrics.server_usage.total_tokens"}) {
    EXPECT_TRUE(Breakers{load_with({"@"}, {text})}.needs_bodies()) << text;
  }
}

}  // namespace
}  // namespace inferometer::engine
