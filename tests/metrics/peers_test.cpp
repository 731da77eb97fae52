#include "metrics/peers.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>

#include "metrics/group.hpp"
#include "support/records.hpp"

namespace inferometer::metrics {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// A role at 20 ms; 1, 3 and 1 tokens at 100, 160 and 180; a finish reason at 181; usage and the end at 185.
Record worked_stream() {
  Record record = streamed_reply(0s, {{100ms, 1}, {160ms, 3}, {180ms, 1}}, 185ms);
  record.blank_chunks = {20ms, 181ms};
  return record;
}

std::vector<double> values(Peer peer, std::string_view metric, const Record& record = worked_stream(),
                           ApiType api = ApiType::chat) {
  std::vector<double> found;
  for (const PeerSample& sample : peer_samples(peer, record, api)) {
    if (sample.metric == metric) found.push_back(sample.ms);
  }
  return found;
}

PeerMetric gathered(Peer peer, std::string_view metric, const std::vector<Record>& records) {
  PeerFigures figures{peer};
  for (const Record& record : records) figures.add(peer_samples(peer, record, ApiType::chat));
  const std::vector<PeerMetric> all = figures.metrics(std::array<double, 5>{0, 50, 90, 99.9, 100});
  return *std::ranges::find(all, metric, &PeerMetric::name);
}

std::vector<Record> replies_taking(int from_ms, int to_ms) {
  std::vector<Record> records;
  for (int ms = from_ms; ms <= to_ms; ++ms) records.push_back(streamed_reply(0s, {{ms * 1ms}}, ms * 1ms));
  return records;
}

TEST(OneStream, ByInferencePerf) {
  Group group{{}};
  group.add(worked_stream(), figures_of(worked_stream()));
  const Figures figures = group.figures(std::array<double, 1>{50});
  EXPECT_DOUBLE_EQ(figures.stats[Metric::ttft]->mean, 0.1);
  EXPECT_DOUBLE_EQ(figures.stats[Metric::tpot]->mean, 0.02);
  EXPECT_DOUBLE_EQ(figures.stats[Metric::request_latency]->mean, 0.185);
  const Stats& itl = *figures.stats[Metric::itl];  // 60, 0, 0 and 20.
  EXPECT_EQ(std::tuple(itl.count, itl.min, itl.percentiles.at(50), itl.max), std::tuple(4, 0, 0.01, 0.06));
}

TEST(OneStream, ByVllmOnChatSkipsTheRoleAndTheFinishReason) {
  EXPECT_THAT(values(Peer::vllm, "ttft"), ElementsAre(100));
  EXPECT_THAT(values(Peer::vllm, "tpot"), ElementsAre(20));
  EXPECT_THAT(values(Peer::vllm, "itl"), ElementsAre(60, 20));
  EXPECT_THAT(values(Peer::vllm, "e2el"), ElementsAre(180));
  Record record = worked_stream();
  record.empty_texts = {90ms};
  EXPECT_THAT(values(Peer::vllm, "itl", record), ElementsAre(10, 60, 20));
}

TEST(OneStream, ByVllmOnCompletionsTimesEveryChoice) {
  const auto of = [](std::string_view metric) {
    return values(Peer::vllm, metric, worked_stream(), ApiType::completion);
  };
  EXPECT_THAT(of("ttft"), ElementsAre(20));
  EXPECT_THAT(of("tpot"), ElementsAre(40.25));
  EXPECT_THAT(of("itl"), ElementsAre(80, 60, 20, 1));
  EXPECT_THAT(of("e2el"), ElementsAre(181));
}

TEST(OneStream, ByToolsThatSeeOnlyTextStartsAtTheFirstText) {
  const Record record = streamed_reply(0s, {{80ms, 1, true}, {100ms}, {120ms}}, 125ms);
  EXPECT_THAT(values(Peer::guidellm, "time_to_first_token", record), ElementsAre(100));
  EXPECT_THAT(values(Peer::aiperf, "time_to_first_token", record), ElementsAre(100));
  EXPECT_THAT(values(Peer::mlperf, "ttft", record), ElementsAre(100));
}

TEST(OneStream, ByGuidellm) {
  EXPECT_THAT(values(Peer::guidellm, "time_to_first_token"), ElementsAre(100));
  EXPECT_THAT(values(Peer::guidellm, "time_per_output_token"), ElementsAre(36));
  EXPECT_THAT(values(Peer::guidellm, "inter_token_latency"), ElementsAre(20));
  EXPECT_THAT(values(Peer::guidellm, "request_latency"), ElementsAre(185));
}

TEST(OneStream, ByAiperf) {
  EXPECT_THAT(values(Peer::aiperf, "time_to_first_token"), ElementsAre(100));
  EXPECT_THAT(values(Peer::aiperf, "time_to_second_token"), ElementsAre(60));
  EXPECT_THAT(values(Peer::aiperf, "inter_token_latency"), ElementsAre(20));
  EXPECT_THAT(values(Peer::aiperf, "inter_chunk_latency"), ElementsAre(60, 20));
  EXPECT_THAT(values(Peer::aiperf, "request_latency"), ElementsAre(180));
}

TEST(OneStream, ByMlperf) {
  EXPECT_THAT(values(Peer::mlperf, "ttft"), ElementsAre(100));
  EXPECT_THAT(values(Peer::mlperf, "tpot"), ElementsAre(21.25));
  EXPECT_THAT(values(Peer::mlperf, "latency"), ElementsAre(185));
}

TEST(Peers, OnlyMlperfCountsAWaitInTheClient) {
  Record late = worked_stream();
  late.due -= 7ms;
  EXPECT_THAT(values(Peer::mlperf, "ttft", late), ElementsAre(107));
  EXPECT_THAT(values(Peer::aiperf, "time_to_first_token", late), ElementsAre(100));
}

TEST(Peers, OneTokenHasNoTimeBetweenTokens) {
  const Record one = streamed_reply(0s, {{5ms}}, 6ms);
  EXPECT_THAT(values(Peer::vllm, "tpot", one), IsEmpty());
  EXPECT_THAT(values(Peer::mlperf, "tpot", one), IsEmpty());
  EXPECT_FALSE(gathered(Peer::guidellm, "inter_token_latency", {one}).stats);
}

TEST(Peers, EachHasItsRuleForPercentiles) {
  const std::vector<Record> ten = replies_taking(1, 10);
  EXPECT_NEAR(gathered(Peer::vllm, "ttft", ten).stats->percentiles.at(90), 9.1, 1e-9);
  EXPECT_NEAR(gathered(Peer::mlperf, "ttft", ten).stats->percentiles.at(99.9), 9, 1e-9);
  EXPECT_NEAR(gathered(Peer::guidellm, "request_latency", ten).stats->percentiles.at(99.9), 10, 1e-9);
  EXPECT_NEAR(gathered(Peer::guidellm, "request_latency", ten).stats->percentiles.at(50), 5, 1e-9);
  const PeerMetric thousand = gathered(Peer::guidellm, "request_latency", replies_taking(1, 1000));
  EXPECT_NEAR(thousand.stats->percentiles.at(99.9), 999, 1e-9);
  EXPECT_NEAR(gathered(Peer::vllm, "ttft", ten).deviation, std::sqrt(8.25), 1e-9);
}

TEST(Peers, GuidellmWeighsRequestsByTheirTokens) {
  const Record slow = streamed_reply(0s, {{100ms}}, 100ms);
  const Record fast = streamed_reply(0s, {{10ms}, {90ms, 8}}, 90ms);
  const PeerMetric tpot = gathered(Peer::guidellm, "time_per_output_token", {slow, slow, fast});
  EXPECT_EQ(tpot.samples, 3);
  EXPECT_DOUBLE_EQ(tpot.stats->mean, 290.0 / 11);
  EXPECT_NEAR(tpot.stats->percentiles.at(50), 10, 1e-9);
}

}  // namespace
}  // namespace inferometer::metrics
