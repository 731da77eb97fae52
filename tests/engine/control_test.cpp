#include <gmock/gmock.h>

#include <algorithm>
#include <vector>

#include "base/log.hpp"
#include "engine/control/engine.hpp"
#include "engine/fake_transport.hpp"
#include "tokenizer/builtin.hpp"

namespace inferometer::engine {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

struct Played final : Observer {
  void on_record(const Record& record) override { records.push_back(record); }
  void on_progress(const Progress& progress) override { last = progress; }
  void on_stage_end(const StageResult& result) override { stages.push_back(result); }
  bool wants_stop() override { return last.elapsed >= stop_at; }

  std::vector<Duration> starts(Phase phase = Phase::measure) const {
    std::vector<Duration> times;
    for (const Record& record : records) {
      if (record.id.phase == phase) times.push_back(record.start);
    }
    std::ranges::sort(times);
    return times;
  }

  std::ptrdiff_t count(Outcome outcome) const {
    return std::ranges::count(records, outcome, &Record::outcome);
  }

  Duration stop_at = Duration::max();
  Progress last;
  std::vector<Record> records;
  std::vector<StageResult> stages;
  std::optional<StopCause> cause;
  std::string log;
};

FakeServer taking(Duration latency) {
  return [=](const RequestId& /*id*/, Duration start) { return streamed_reply(start, {{latency}}, latency); };
}

Record refused(const RequestId& /*id*/, Duration start) {
  return failed_request(start, 0s, "ClientConnectorError", "refused");
}

Played play(LoadPlan load, FakeServer server, Duration stop_at = Duration::max()) {
  load.type = load.stages.front().concurrency ? LoadType::concurrent : LoadType::constant;
  load.arrival = Arrival::even;
  const Plan plan{.load = std::move(load)};
  const workload::Workload workload{plan, tokenizer::builtin(), std::nullopt};
  FakeTransport transport{plan, workload, std::move(server)};
  Played played;
  played.stop_at = stop_at;
  log::set_level(log::Level::warning);
  testing::internal::CaptureStderr();
  played.cause = Engine{plan, workload, transport, played}.run();
  played.log = testing::internal::GetCapturedStderr();
  return played;
}

StagePlan each_second(std::uint64_t count) {
  return {.rate = 1, .num_requests = count, .duration = std::chrono::seconds{count}};
}

TEST(Control, AnOpenLoopDoesNotWaitForTheServer) {
  const Played played = play({.stages = {each_second(3)}}, taking(1h));
  EXPECT_THAT(played.starts(), ElementsAre(0s, 1s, 2s));
  EXPECT_EQ(played.stages.at(0).end, 1h + 2s);
  EXPECT_EQ(played.stages.at(0).status, Status::completed);
}

TEST(Control, AWrittenCapHoldsRequestsBackWithoutMovingTheirDueTimes) {
  const Played played = play({.stages = {each_second(3)}, .max_in_flight = 1}, taking(10s));
  EXPECT_THAT(played.starts(), ElementsAre(0s, 10s, 20s));
  EXPECT_EQ(played.records.at(2).due, 2s);
  EXPECT_FALSE(played.records.at(0).held);
  EXPECT_TRUE(played.records.at(1).held);
}

TEST(Control, AFreeSlotRefillsWhileAnotherReplyIsSlow) {
  const auto server = [](const RequestId& id, Duration start) {
    return taking(id.index == 0 ? 60s : 1s)(id, start);
  };
  EXPECT_THAT(play({.stages = {{.concurrency = 2, .num_requests = 5}}}, server).starts(),
              ElementsAre(0s, 0s, 1s, 2s, 3s));
}

TEST(Control, ARampSpreadsTheFirstRequestsAndDoesNotOutlastThem) {
  const Played played =
      play({.stages = {{.concurrency = 4, .num_requests = 2}}, .ramp_up = 40s}, taking(15s));
  EXPECT_THAT(played.starts(), ElementsAre(0s, 10s));
  EXPECT_EQ(played.stages.at(0).end, 25s);
}

TEST(Control, StagesRunInOrderWithAPauseAfterTheLastReply) {
  const Played played = play({.stages = {each_second(2), each_second(1)}, .interval = 30s}, taking(5s));
  EXPECT_THAT(played.starts(), ElementsAre(0s, 1s, 36s));
  EXPECT_EQ(played.records.back().id.stage, 1);
}

TEST(Control, ATimedLoopWaitsForItsLastRepliesOnlyAsLongAsTheGrace) {
  LoadPlan load{.stages = {{.concurrency = 1, .duration = 10s}}};
  EXPECT_EQ(play(load, taking(8s)).stages.at(0).end, 16s);
  load.teardown_grace = 6s + 100ms;
  EXPECT_EQ(play(load, taking(8s)).stages.at(0).status, Status::completed);
  load.teardown_grace = 2s;
  const Played played = play(load, taking(8s));
  EXPECT_EQ(played.stages.at(0).end, 12s);
  EXPECT_EQ(played.stages.at(0).status, Status::timed_out);
  EXPECT_EQ(played.stages.at(0).stop_reason, StopReason::grace_expired);
  EXPECT_EQ(played.count(Outcome::cancelled), 1);
}

TEST(Control, ATimeLimitCutsAStageOffAndTheNextStillRuns) {
  const Played played = play({.stages = {each_second(60), each_second(1)}, .time_limit = 4500ms}, taking(1s));
  EXPECT_EQ(played.stages.at(0).end, 4500ms);
  EXPECT_EQ(played.stages.at(0).status, Status::timed_out);
  EXPECT_EQ(played.stages.at(1).status, Status::completed);
  EXPECT_EQ(played.count(Outcome::success), 5);
}

TEST(Control, TheDrainCountsFromTheLastRequestSent) {
  const Played played = play({.stages = {each_second(10)}, .drain_timeout = 240s}, taking(1h));
  EXPECT_EQ(played.stages.at(0).end, 249s);
  EXPECT_EQ(played.count(Outcome::cancelled), 10);
  EXPECT_THAT(played.log, HasSubstr("cutting off 10 requests, still unanswered 4 min"));
}

TEST(Control, MeasuringWaitsForTheWarmUpWithNoPause) {
  const Played played =
      play({.stages = {each_second(2)}, .warmup = WarmupPlan{.num_requests = 2}}, taking(30s));
  EXPECT_THAT(played.starts(Phase::warmup), ElementsAre(0s, 1s));
  EXPECT_THAT(played.starts(), ElementsAre(31s, 32s));
  EXPECT_EQ(played.stages.size(), 1);
  EXPECT_EQ(played.log, "");
}

TEST(Control, AWarmUpReplyThatOutlastsItsDrainHoldsNoSlotAndIsCancelledAtTheEnd) {
  const auto server = [](const RequestId& id, Duration start) {
    return taking(id.phase == Phase::warmup ? 1000s : 1s)(id, start);
  };
  const Played played = play(
      {.stages = {{.concurrency = 1, .num_requests = 2}}, .warmup = WarmupPlan{.num_requests = 1}}, server);
  EXPECT_THAT(played.starts(), ElementsAre(240s + 50ms, 241s + 50ms));
  EXPECT_EQ(played.records.back().id.phase, Phase::warmup);
  EXPECT_EQ(played.records.back().outcome, Outcome::cancelled);
  EXPECT_THAT(played.log, HasSubstr("1 warm-up request did not end in time"));
}

TEST(Control, ATimedWarmUpOfAClosedLoopEnds) {
  const Played played = play(
      {.stages = {{.concurrency = 1, .num_requests = 1}}, .warmup = WarmupPlan{.duration = 5s}}, taking(2s));
  EXPECT_THAT(played.starts(Phase::warmup), ElementsAre(0s, 2s, 4s));
  EXPECT_THAT(played.starts(), ElementsAre(6s));
}

TEST(Control, AStopCancelsWhatIsInFlightWhateverTheGrace) {
  const Played played =
      play({.stages = {each_second(60), each_second(1)}, .teardown_grace = 60s}, taking(1h), 2500ms);
  EXPECT_EQ(played.cause, StopCause::asked);
  ASSERT_EQ(played.stages.size(), 1);
  EXPECT_EQ(played.stages[0].status, Status::interrupted);
  EXPECT_THAT(played.records, Each(Field(&Record::end, 2500ms)));
  EXPECT_EQ(played.count(Outcome::cancelled), 3);
  EXPECT_EQ(played.last.silence, 2500ms);
}

TEST(Control, ABreakerStopsSendingAndLetsRepliesEndWithinTheGrace) {
  const auto server = [](const RequestId& id, Duration start) {
    return id.index < 2 ? taking(id.index == 0 ? 8s : 100s)(id, start)
                        : failed_request(start, 100ms, "HTTP Error 500", "");
  };
  const BreakerPlan breaker{"errors", {"error"}, {}, {{.threshold = 2}}};
  const Played played = play(
      {.stages = {each_second(60), each_second(1)}, .breakers = {breaker}, .teardown_grace = 10s}, server);
  EXPECT_EQ(played.cause, StopCause::breaker_open);
  EXPECT_THAT(played.starts(), ElementsAre(0s, 1s, 2s, 3s));
  EXPECT_EQ(played.count(Outcome::success), 1);
  EXPECT_EQ(played.count(Outcome::cancelled), 1);
  ASSERT_EQ(played.stages.size(), 1);
  EXPECT_EQ(played.stages[0].end, 13100ms);
  EXPECT_EQ(played.stages[0].status, Status::breaker_open);
  EXPECT_EQ(play({.stages = {each_second(60)}, .breakers = {breaker}}, server).count(Outcome::cancelled), 2);
}

TEST(Control, AClosedLoopRestsOnAServerThatIsDownAndThenGivesUp) {
  const Played played = play({.stages = {{.concurrency = 1, .duration = 1h}}, .give_up_after = 30s}, refused);
  EXPECT_EQ(played.cause, StopCause::server_gone);
  EXPECT_EQ(played.records.size(), 301);  // One each 100 ms.
  EXPECT_THAT(played.log, HasSubstr("has taken no connection for 30 s: refused"));
}

// It serves one request at a time, in `service`.
FakeServer queueing(Duration service) {
  return [service, free_at = Duration{}](const RequestId& id, Duration start) mutable {
    free_at = std::max(free_at, start) + service;
    return taking(free_at - start)(id, start);
  };
}

TEST(Control, OnlyAGrowingQueueEndsAStageOrTheRunAsOverloaded) {
  const StagePlan stage{.rate = 20, .num_requests = 6000, .duration = 300s};
  LoadPlan load{.stages = {stage, each_second(1)}, .on_overload = OnOverload::stop_stage};
  EXPECT_EQ(play(load, queueing(40ms)).stages.at(0).status, Status::completed);
  const Played played = play(load, queueing(100ms));
  EXPECT_EQ(played.stages.at(0).stop_reason, StopReason::overloaded);
  EXPECT_LT(played.stages.at(0).end, 30s);
  EXPECT_EQ(played.stages.size(), 2);
  load.on_overload = OnOverload::stop_run;
  EXPECT_EQ(play(load, queueing(100ms)).cause, StopCause::overloaded);
}

TEST(Control, APreciseStageStopsSendingAndKeepsItsLastReplies) {
  const Played played = play(
      {.stages = {{.concurrency = 10, .duration = 1h}}, .until_precise = PrecisionPlan{"ttft.p50", 0.05}},
      taking(1s));
  EXPECT_EQ(played.stages.at(0).stop_reason, StopReason::precise);
  EXPECT_EQ(played.stages.at(0).status, Status::completed);
  EXPECT_LT(played.stages.at(0).end, 60s);
  EXPECT_EQ(played.count(Outcome::cancelled), 0);
}

TEST(StageControl, EachNewTurnStartsTheDrainOfSessionsAgain) {
  Plan plan{.load = {.stages = {StagePlan{}}, .drain_timeout = 10s}};
  plan.data.sessions.emplace();
  StageControl control{plan, {}, 100s};
  const auto order_at = [&](Duration elapsed, std::uint64_t started) {
    control.observe(100s + elapsed, {.started = started, .awaits_only_replies = true});
    return control.decide();
  };
  log::set_level(log::Level::error);
  for (const auto& [elapsed, started] : {std::pair{1s, 1U}, {2s, 1U}, {9s, 2U}, {10s, 2U}, {19s, 2U}})
    EXPECT_EQ(order_at(elapsed, started), Order::go_on);
  EXPECT_EQ(order_at(20s, 2), Order::cancel);
}

}  // namespace
}  // namespace inferometer::engine
