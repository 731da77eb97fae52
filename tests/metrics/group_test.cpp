#include "metrics/group.hpp"

#include <gtest/gtest.h>

#include <map>

#include "support/records.hpp"

namespace inferometer::metrics {
namespace {

Figures figures_for(const std::vector<Record>& records, const ReportPlan& plan = {}) {
  std::map<std::uint32_t, Group> stages;
  for (const Record& record : records)
    stages.try_emplace(record.id.stage, plan).first->second.add(record, figures_of(record));
  Group merged{plan};
  for (const auto& [number, stage] : stages) merged.merge(stage);
  return merged.figures(std::array{50.0});
}

double mean(const Figures& figures, Measured auto quantity) { return figures.stats[quantity].value().mean; }

TEST(Latency, AChunkOfTwoTokensGivesAGapAndAZero) {
  const Figures figures = figures_for({streamed_reply(0s, {{100ms, 1}, {160ms, 2}, {190ms, 1}}, 200ms)});
  EXPECT_EQ(mean(figures, Metric::ttft), 0.10);
  EXPECT_EQ(mean(figures, Metric::tpot), 0.03);
  EXPECT_EQ(mean(figures, Metric::ntpot), 0.05);
  const Stats& itl = *figures.stats[Metric::itl];
  EXPECT_EQ(itl.count, 3);
  EXPECT_EQ((std::array{itl.min, itl.percentiles.at(50), itl.max}), (std::array{0.0, 0.03, 0.06}));
}

TEST(Latency, TpotEndsAtTheLastChunkAndLatencyAtTheLastByte) {
  const Figures figures = figures_for({streamed_reply(0s, {{100ms, 1}, {160ms, 3}, {180ms, 1}}, 185ms)});
  EXPECT_EQ(mean(figures, Metric::ttft), 0.100);
  EXPECT_EQ(mean(figures, Metric::tpot), 0.020);
  EXPECT_EQ(mean(figures, Metric::request_latency), 0.185);
  const Stats& itl = *figures.stats[Metric::itl];  // 60, 0, 0 and 20 ms.
  EXPECT_EQ(itl.count, 4);
  EXPECT_EQ((std::array{itl.min, itl.percentiles.at(50), itl.max}), (std::array{0.0, 0.01, 0.06}));
  EXPECT_EQ(mean(figures, Metric::inter_chunk_latency), 0.040);
}

TEST(Speed, IsTheInverseOfEachRequestsTpot) {
  const Figures figures = figures_for({streamed_reply(0s, {{100ms, 1}, {120ms, 1}, {140ms, 1}}, 150ms),
                                       streamed_reply(0s, {{100ms, 1}, {300ms, 2}}, 310ms),
                                       streamed_reply(0s, {{100ms, 1}, {100ms, 1}}, 110ms),
                                       streamed_reply(0s, {{40ms, 1}}, 50ms), streamed_reply(0s, {}, 9ms)});
  const Stats& speed = figures.stats[Metric::output_tokens_per_user].value();
  EXPECT_EQ(speed.count, 2);
  EXPECT_EQ((std::array{speed.min, speed.mean, speed.max}), (std::array{10.0, 30.0, 50.0}));
}

TEST(Latency, TheSecondTokenCountsFromTheFirstWhereBothWereSeen) {
  Record held = streamed_reply(0s, {{100ms, 1}, {100ms, 1}, {120ms, 1}}, 130ms);
  held.paced_from = 1;
  Record split = streamed_reply(0s, {{100ms, 1}, {101ms, 1}}, 130ms);
  split.usage.completion_tokens = 1;
  const Figures figures = figures_for({streamed_reply(0s, {{100ms, 1}, {160ms, 2}, {190ms, 1}}, 200ms),
                                       streamed_reply(1s, {{100ms, 3}, {120ms, 1}}, 200ms), held, split,
                                       streamed_reply(0s, {{40ms, 1}}, 50ms), streamed_reply(0s, {}, 9ms)});
  const Stats& ttst = figures.stats[Metric::ttst].value();
  EXPECT_EQ(ttst.count, 2);
  EXPECT_EQ((std::array{ttst.min, ttst.mean, ttst.max}), (std::array{0.02, 0.04, 0.06}));
}

TEST(Latency, UndefinedValuesAreLeftOut) {
  const Figures figures = figures_for({streamed_reply(0s, {{40ms, 1}}, 50ms), streamed_reply(0s, {}, 9ms)});
  EXPECT_EQ(figures.samples(Metric::request_latency), 2);
  EXPECT_EQ(mean(figures, Metric::ttft), 0.04);
  EXPECT_EQ(mean(figures, Metric::ntpot), 0.05);
  EXPECT_FALSE(figures.stats[Metric::tpot]);
  EXPECT_FALSE(figures.stats[Metric::itl]);
}

TEST(Latency, ALateStartShowsOnlyInTheFiguresFromDue) {
  Record record = streamed_reply(3s, {{100ms, 1}, {300ms, 1}}, 500ms);
  record.due = 2s;
  record.sent = 3050ms;
  record.first_answer = 3300ms;
  const Figures figures = figures_for({record});
  EXPECT_EQ(mean(figures, Metric::ttft), 0.1);
  EXPECT_EQ(mean(figures, Metric::time_to_first_answer_token), 0.3);
  EXPECT_EQ(mean(figures, Metric::schedule_delay), 1);
  EXPECT_EQ(mean(figures, Quantity::send_lateness), 1.05);
  EXPECT_EQ(mean(figures, Metric::ttft_from_due), 1.1);
  EXPECT_EQ(mean(figures, Metric::request_latency_from_due), 1.5);
}

TEST(TokenCounts, PreferTheServersButOutputLenPrefersOurs) {
  Record both = streamed_reply(0s, {{10ms, 1}, {40ms, 3}}, 40ms);
  both.client_output_tokens = 6;
  both.max_tokens = 5;
  Record ours = both;
  ours.usage = {};
  ours.chunks.back().tokens = 5;
  const Figures figures = figures_for({both, ours});
  EXPECT_EQ(figures.total(Metric::output_tokens), 4 + 6);
  EXPECT_EQ(figures.total(Quantity::output_len), 6 + 6);
  EXPECT_EQ(figures.stats[Metric::tpot]->max, 0.010);
  EXPECT_EQ(figures.stats[Metric::tpot]->min, 0.006);
  for (const Count count : {Count::output_from_server, Count::output_from_client, Count::output_compared,
                            Count::output_mismatches, Count::output_shorter, Count::output_longer,
                            Count::prompt_from_client, Count::prompt_compared}) {
    EXPECT_EQ(figures.counts[count], 1) << static_cast<int>(count);
  }
  EXPECT_EQ(figures.counts[Count::prompt_mismatches], 0);
}

TEST(TokenCounts, AreNeverTakenFromChunksOrMaxTokens) {
  Record record = streamed_reply(0s, {{10ms, 1}, {20ms, 1}}, 20ms);
  record.usage = {};
  const Figures figures = figures_for({record});
  EXPECT_FALSE(figures.total(Metric::output_tokens));
  EXPECT_FALSE(figures.total_tokens());
  EXPECT_FALSE(figures.stats[Metric::tpot]);
  EXPECT_EQ(mean(figures, Metric::itl), 0.01);
}

TEST(Windows, LeaveOutPausesAndCountGapsNotSends) {
  const Figures figures = figures_for(
      {streamed_reply(1s, {}, 1s), failed_request(2s, 3s, "x", ""), in_stage(1, streamed_reply(15s, {}, 1s)),
       in_stage(1, {.outcome = Outcome::cancelled, .due = 18s, .start = 18s, .end = 19s})});
  EXPECT_EQ(figures.windows.all, 4 + 4);
  EXPECT_EQ(figures.windows.pauses, 10);
  EXPECT_EQ(figures.windows.successes, 1 + 1);
  EXPECT_EQ(figures.achieved_rate(), 2.0 / (1 + 3));
  EXPECT_EQ(figures.requests(), 4);
  EXPECT_EQ(figures.attempts(), 3);
  EXPECT_FALSE(figures_for({streamed_reply(1s, {}, 1s)}).achieved_rate());
}

TEST(Goodput, ALimitIsInclusiveAndAnUndefinedValueFailsIt) {
  const Figures figures = figures_for(
      {streamed_reply(0s, {{100ms, 1}, {120ms, 2}}, 1s), streamed_reply(0s, {{101ms, 1}, {102ms, 1}}, 1s),
       streamed_reply(0s, {{50ms, 1}}, 1s), failed_request(0s, 1s, "x", "")},
      {.goodput = {.ttft = 100ms, .itl = 10ms}});
  EXPECT_EQ(figures.goodput.good_requests, 1);
  EXPECT_EQ(figures.good_tokens(), 10 + 3);
  const auto& [ttft, tpot, itl, ntpot, latency] = figures.goodput.attainments;
  EXPECT_EQ((std::array{ttft.applied, ttft.met, itl.applied, itl.met, tpot.applied}),
            (std::array<std::uint64_t, 5>{3, 2, 3, 2, 0}));
}

TEST(Goodput, HeaderLimitsReplaceWrittenOnesForStreamsOnly) {
  const Record streamed = streamed_reply(0s, {{100ms, 1}}, 1s);
  EXPECT_EQ(figures_for({streamed}, {.goodput = {.ttft = 1ms}, .header_ttft = 1s}).goodput.good_requests, 1);
  EXPECT_FALSE(figures_for({streamed_reply(0s, {}, 1s)}, {.header_ttft = 1s}).goodput.applies());
}

TEST(Errors, GetTheLabelOfTheFirstMatchingRule) {
  const std::vector<std::array<std::string, 4>> cases{
      {"HTTP Error 429", R"({"error":{"message":"timed out"}})", "429 - Rate Limit", "timed out"},
      {"HTTP Error 503", "<html>", "503 - Service Unavailable", "<html>"},
      {"HTTP Error 400", R"({"message":"Max_Tokens timeout"})", "400 - Context Window", "Max_Tokens timeout"},
      {"HTTP Error 422", "a JSONparse error", "422 - Invalid JSON", "a JSONparse error"},
      {"HTTP Error 408", "Timed-out", "408 - Timeout", "Timed-out"},
      {"HTTP Error 404", "model: model_not_found", "404 - Model Not Found", "model: model_not_found"},
      {"HTTP Error 400", R"({"error":"x","message":"y"})", "400 - other", R"({"error":"x","message":"y"})"},
      {"HTTP Error 400", "max", "400 - other", "max"},
      {"TimeoutError", "", "Timeout", ""},
      {"ClientConnectorError", "no such host", "Connection Error", "no such host"},
      {"ClientPayloadError", "bad \xFF", "clientpayloaderror", "bad \uFFFD"}};
  for (const auto& [type, text, label, message] : cases) {
    const ErrorGroup group = figures_for({failed_request(0s, 1s, type, text)}).errors.at(0);
    EXPECT_EQ(group.label, label) << text;
    EXPECT_EQ(group.messages, std::vector{message});
  }
}

TEST(Errors, KeepFullCountsButFewMessagesAndLabels) {
  ErrorTally tally{2};
  for (const char* message : {"z", "z", "a", "m"}) tally.add({"HTTP Error 500", message});
  tally.add({"A", std::string(5000, 'x')});
  EXPECT_EQ(tally.groups().at(0).count, 4);
  EXPECT_EQ(tally.groups().at(0).messages, (std::vector<std::string>{"z", "a"}));
  EXPECT_EQ(tally.groups().at(1).messages.at(0), std::string(2000, 'x') + "...");

  for (int i = 0; i < 298; ++i) tally.add({std::to_string(i), ""});
  EXPECT_EQ(tally.groups().at(0).label, "other");
  EXPECT_EQ(tally.groups().at(0).count, 100);
}

}  // namespace
}  // namespace inferometer::metrics
