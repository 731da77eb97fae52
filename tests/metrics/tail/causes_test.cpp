#include "metrics/tail/causes.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "metrics/request_figures.hpp"
#include "metrics/tail/fits.hpp"
#include "metrics/tail/slowest.hpp"
#include "support/records.hpp"

namespace inferometer::metrics::tail {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// A request to a made-up server, in seconds. Each has traits that make no difference unless a test says so.
struct Job {
  double at = 0, ttft = 0, pause = 0;
  Record traits;

  std::int64_t& prompt() { return *traits.usage.prompt_tokens; }
};
using Jobs = std::vector<Job>;
using Plant = std::function<void(Jobs&, Rng&)>;

constexpr double decoding = 0.2;

Jobs poisson_jobs(Rng& rng, int count, double jitter) {
  Jobs jobs;
  for (double at = 0; std::ssize(jobs) < count; at += rng.exponential() / 40) {
    Job& job = jobs.emplace_back(Job{at, 0.05 * std::exp(jitter * rng.normal())});
    job.traits.tags = {.label = rng.below(4) == 0 ? "rag" : "chat",
                       .adapter = "lora" + std::to_string(rng.below(5)),
                       .upstream = "pod"};
    job.traits.usage.prompt_tokens = 100 + rng.below(200);
    job.traits.usage.cached_tokens = rng.below(5) == 0 ? 0 : job.prompt() - 10;
    if (rng.below(20) == 0) job.traits.connect = {100us};
  }
  return jobs;
}

StageTails analysed(const Jobs& jobs) {
  std::vector<Record> records;
  for (const Job& job : jobs) {
    std::vector<Chunk> chunks;
    for (int i = 0; i <= 10; ++i)
      chunks.push_back({from_seconds(job.ttft + i * decoding / 10 + (i > 5 ? job.pause : 0))});
    Record& record = records.emplace_back(streamed_reply(from_seconds(job.at), chunks, chunks.back().at));
    record.tags = job.traits.tags;
    record.connect = job.traits.connect;
    record.sent.reset();
    record.due += job.traits.due;
    record.held = job.traits.held;
    record.loop_lag = job.traits.loop_lag;
    record.retry_wait = job.traits.retry_wait;
    record.usage.prompt_tokens = job.traits.usage.prompt_tokens;
    record.usage.cached_tokens = job.traits.usage.cached_tokens;
  }
  std::ranges::sort(records, {}, &Record::end);
  Sampler sampler;
  for (const Record& record : records) sampler.add(record, figures_of(record));
  return find_causes(0, sampler.finish());
}

StageTails planted(const Plant& plant, Seed seed, int count = 400, double jitter = 0.2) {
  Rng rng{seed};
  Jobs jobs = poisson_jobs(rng, count, jitter);
  plant(jobs, rng);
  return analysed(jobs);
}

std::string causes_of(const StageTails& stage, Timing timing = Timing::ttft) {
  std::string names;
  for (const Finding& finding : stage.tails.at(static_cast<std::size_t>(timing)).findings)
    names.append(names.empty() ? "" : " ").append(name_of(finding.cause));
  return names;
}

// That and nothing else, for nine seeds in ten.
void expect_cause(const std::string& cause, const Plant& plant, Timing timing = Timing::ttft) {
  std::map<std::string, int> found;
  for (Seed seed = 0; seed < 20; ++seed) ++found[causes_of(planted(plant, seed), timing)];
  EXPECT_GE(found[cause], 18) << testing::PrintToString(found);
}

Plant for_each_job(const std::function<void(Job&, Rng&)>& change) {
  return [=](Jobs& jobs, Rng& rng) {
    for (Job& job : jobs) change(job, rng);
  };
}

// A client opens a connection whenever all that it has are in use.
void open_connections(Jobs& jobs) {
  std::multiset<double> free_at{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  for (Job& job : jobs) {
    job.traits.connect.reset();
    *free_at.begin() <= job.at ? void(free_at.erase(free_at.begin())) : void(job.traits.connect = {100us});
    free_at.insert(job.at + job.ttft + decoding + job.pause);
  }
}

void halt(Jobs& jobs, double from, double length) {
  for (Job& job : jobs) {
    const double middle = job.at + job.ttft + decoding / 2;
    if (job.at > from && job.at < from + length) job.ttft += from + length - job.at;
    if (job.at < from && std::abs(middle - from) < decoding / 2) job.pause = length;
  }
}

void queue_for_slots(Jobs& jobs, std::size_t slots, const std::string& pod = "pod") {
  const std::vector<double> idle(slots);
  std::multiset<double> free_at{idle.begin(), idle.end()};
  for (Job& job : jobs) {
    if (job.traits.tags.upstream != pod) continue;
    job.ttft += std::max(free_at.extract(free_at.begin()).value() - job.at, 0.0);
    free_at.insert(job.at + job.ttft + decoding);
  }
}

TEST(TailCauses, HardlyAnyCleanRunHasOne) {
  int accused = 0;
  int with_tail = 0;
  for (Seed seed = 0; seed < 300; ++seed) {
    const double jitter = 0.2 + 0.2 * static_cast<double>(seed % 5);
    const auto spread = for_each_job([&](Job& job, Rng& rng) {
      job.traits.tags.upstream += std::to_string(rng.below(1 + seed % 4));
      if (rng.below(30) == 0) job.pause = rng.exponential() / 5;
    });
    const StageTails stage = planted(spread, seed, std::array{30, 100, 500}[seed % 3], jitter);
    with_tail += stage.tails[0].slow > 0 ? 1 : 0;
    accused +=
        std::ranges::any_of(stage.tails, [](const Tail& tail) { return !tail.findings.empty(); }) ? 1 : 0;
  }
  RecordProperty("accused", accused);
  EXPECT_GT(with_tail, 250);
  EXPECT_LE(accused, 3);
}

TEST(TailCauses, ADifferenceOfAFewMillisecondsIsNoTail) {
  const auto plant = for_each_job([](Job& job, Rng&) { job.ttft = job.prompt() > 280 ? 0.008 : 0.001; });
  EXPECT_EQ(planted(plant, 0).tails[0].slow, 0);
}

TEST(TailCauses, ATraitThatSlowsItsRequestsLittleIsNoCause) {
  const auto slowed_by = [](double usually) {
    return for_each_job([=](Job& job, Rng& rng) {
      job.traits.tags.upstream = rng.below(2) == 0 ? "a" : "b";
      if (job.traits.tags.upstream == "b") job.ttft += rng.below(6) == 0 ? 0.035 : usually;
    });
  };
  for (Seed seed = 0; seed < 5; ++seed) {
    const StageTails stage = planted(slowed_by(0.007), seed, 400, 0.05);
    EXPECT_GT(stage.tails[0].slow, 0);
    EXPECT_EQ(causes_of(stage), "");
    EXPECT_EQ(causes_of(planted(slowed_by(0.03), seed, 400, 0.05)), "replica");
  }
}

TEST(TailCauses, TooFewRequestsAreNotJudged) {
  EXPECT_THAT(planted([](Jobs&, Rng&) {}, 0, 19).tails, IsEmpty());
}

TEST(TailCauses, LongPromptsAndNotTheWorkloadThatHasMostOfThem) {
  expect_cause("prompt_length", for_each_job([](Job& job, Rng& rng) {
                 if (rng.below(job.traits.tags.label == "rag" ? 3 : 50) == 0)
                   job.prompt() = 2000 + static_cast<std::int64_t>(rng.below(4000));
                 job.traits.usage.cached_tokens.reset();
                 job.ttft += 1e-4 * static_cast<double>(job.prompt());
               }));
}

TEST(TailCauses, AnAdapterAndNotTheLongerPromptsThatItGets) {
  expect_cause("adapter", for_each_job([](Job& job, Rng&) {
                 if (job.traits.tags.adapter != "lora2") return;
                 job.prompt() += 150;
                 job.ttft += 0.2;
               }));
}

TEST(TailCauses, TraitsOfTheSameRequestsAreBothNamed) {
  const auto plant = for_each_job([](Job& job, Rng&) {
    job.traits.usage.cached_tokens.reset();
    if (job.traits.tags.label != "rag") return;
    job.prompt() = 4000;
    job.ttft += 0.3;
  });
  const StageTails stage = planted(plant, 0);
  ASSERT_EQ(causes_of(stage), "prompt_length");
  EXPECT_THAT(stage.tails[0].findings[0].twins, ElementsAre(Cause::workload));
}

TEST(TailCauses, AReplicaEvenIfTheVerySlowestAreItsLongPrompts) {
  const auto plant = for_each_job([](Job& job, Rng& rng) {
    job.traits.tags.upstream = rng.below(2) == 0 ? "a" : "b";
    job.ttft += 2e-4 * static_cast<double>(job.prompt()) + (job.traits.tags.upstream == "b" ? 0.2 : 0);
  });
  expect_cause("replica", plant);
  EXPECT_THAT(planted(plant, 0).tails[0].findings.at(0).names, ElementsAre("b"));
}

TEST(TailCauses, AWeakReplicaAndNotItsQueue) {
  expect_cause("replica", [](Jobs& jobs, Rng& rng) {
    for (Job& job : jobs) job.traits.tags.upstream = std::to_string(rng.below(3));
    queue_for_slots(jobs, 3, "1");
  });
}

TEST(TailCauses, CacheMisses) {
  expect_cause("cache_miss", for_each_job([](Job& job, Rng&) {
                 job.ttft += 1e-3 * static_cast<double>(job.prompt() - *job.traits.usage.cached_tokens);
               }));
}

TEST(TailCauses, NewConnectionsWhetherTheHandshakeOrTheServerIsSlow) {
  for (const Duration handshake : {Duration{100us}, Duration{200ms}}) {
    expect_cause("new_connection", for_each_job([=](Job& job, Rng&) {
                   if (!job.traits.connect) return;
                   job.traits.connect->tcp = handshake;
                   job.ttft += 0.2;
                 }));
  }
}

TEST(TailCauses, AStallAndNotTheQueueAndConnectionsThatItBrings) {
  const Plant plant = [](Jobs& jobs, Rng&) {
    halt(jobs, 4, 1);
    open_connections(jobs);
  };
  expect_cause("time_window", plant);
  expect_cause("time_window", plant, Timing::pause);
  const Span span = planted(plant, 0).tails[0].findings.at(0).spans.at(0);
  EXPECT_NEAR(span.from, 4.05, 0.1);
  EXPECT_NEAR(span.to, 5.05, 0.1);
}

TEST(TailCauses, ASlowSpell) {
  expect_cause("time_window", [](Jobs& jobs, Rng&) {
    for (Job& job : jobs) job.ttft += job.at > 3 && job.at < 6 ? 0.3 : 0;
    open_connections(jobs);
  });
}

TEST(TailCauses, AQueueAndNotItsTimeOrItsConnections) {
  for (const std::size_t slots : {9, 12}) {
    expect_cause("queue", [=](Jobs& jobs, Rng&) {
      queue_for_slots(jobs, slots);
      open_connections(jobs);
    });
  }
}

TEST(TailCauses, AnotherRequestsPrefillAndNotItsTimeOrItsQueue) {
  const Plant plant = [](Jobs& jobs, Rng&) {
    for (const std::size_t at : {100, 200, 300}) {
      halt(jobs, jobs[at].at, 0.5);
      jobs[at].prompt() = 20'000;
      jobs[at].ttft = 0.5;
    }
    open_connections(jobs);
  };
  expect_cause("long_prefill", plant);
  expect_cause("long_prefill", plant, Timing::pause);
}

TEST(TailCauses, RepliesThatStopOnceAreNotLaidToTheLoadThatGoesWithIt) {
  const Plant plant = [](Jobs& jobs, Rng&) {
    for (std::size_t i = 14; i < jobs.size(); ++i)
      jobs[i].pause = jobs[i].at - jobs[i - 14].at < 0.25 ? 0.3 : 0;
  };
  for (Seed seed = 0; seed < 5; ++seed) {
    EXPECT_THAT(causes_of(planted(plant, seed), Timing::tpot), testing::AnyOf("", "time_window"));
    EXPECT_THAT(causes_of(planted(plant, seed), Timing::request_latency), testing::AnyOf("", "time_window"));
  }
}

TEST(TailCauses, TheClientsOwnDelays) {
  const auto late = [](bool held) {
    return for_each_job([=](Job& job, Rng&) {
      if (job.at < 4 || job.at > 5) return;
      job.traits.due = from_seconds(job.at - 5);
      job.traits.held = held;
      job.at = 5;
    });
  };
  expect_cause("client_lag", late(false));
  expect_cause("client_cap", late(true));
  expect_cause("retries", for_each_job([](Job& job, Rng& rng) {
                 if (rng.below(20) > 0) return;
                 job.traits.retry_wait = 1s;
                 job.ttft += 1;
               }));
  const Plant reads_late = [](Jobs& jobs, Rng&) {
    halt(jobs, 4, 1);
    for (Job& job : jobs) job.traits.loop_lag = from_seconds(job.pause);
  };
  expect_cause("client_lag", reads_late, Timing::pause);
}

TEST(TailCauses, TwoCausesAreBothFound) {
  const auto plant = for_each_job([](Job& job, Rng& rng) {
    if (rng.below(40) == 0) job.traits.tags.adapter = "cold";
    if (rng.below(40) == 0) job.prompt() = 400;
    if (job.traits.tags.adapter == "cold" || job.prompt() == 400) job.ttft += 0.5;
  });
  EXPECT_THAT(causes_of(planted(plant, 1)), testing::AnyOf("adapter prompt_length", "prompt_length adapter"));
}

TEST(TailCauses, ASampleOfALongRunShowsTheSame) {
  const StageTails stage = planted([](Jobs& jobs, Rng&) { queue_for_slots(jobs, 12); }, 0, 40'000);
  EXPECT_EQ(causes_of(stage), "queue");
  EXPECT_EQ(stage.tails[0].requests, 40'000);
  EXPECT_NEAR(stage.tails[0].slow, 400, 5);
}

// With a reading each 100 ms.
ServerMetrics server_with(const std::string& gauge, const std::function<double(double)>& value_at) {
  ServerMetrics server{.stages = {{0, 0s, 11s}}, .gauges = {{gauge}}};
  for (int ms = 0; ms < 12'000; ms += 100) {
    server.gauges[0].times_ms.push_back(ms);
    server.gauges[0].values.push_back(value_at(ms / 1000.0));
  }
  return server;
}

std::string causes_with(StageTails stage, const ServerMetrics& server, Timing timing = Timing::ttft) {
  add_server_evidence(stage, server);
  return causes_of(stage, timing);
}

TEST(TailCauses, OnlyTheServerShowsAQueueOfOtherClientsRequests) {
  const StageTails stage = planted([](Jobs& jobs, Rng&) { halt(jobs, 4, 1); }, 0);
  EXPECT_EQ(causes_with(stage, server_with("queue_len", [](double at) { return at > 4 && at < 5 ? 50 : 0; })),
            "queue");
  EXPECT_EQ(causes_with(stage, server_with("queue_len", [](double at) { return at > 8 && at < 9 ? 50 : 0; })),
            "time_window");
}

TEST(TailCauses, PreemptionsMustComeDuringThePausesAndBeAsMany) {
  const StageTails stage = planted([](Jobs& jobs, Rng&) { halt(jobs, 4, 1); }, 0);
  const auto with = [&](double when, double count) {
    const auto growth = [=](double at) { return std::abs(at - when) < 0.01 ? count : 0; };
    return causes_with(stage, server_with("new_preemptions", growth), Timing::pause);
  };
  EXPECT_EQ(with(4.2, 10), "preemption");
  EXPECT_EQ(with(8, 10), "time_window");
  EXPECT_EQ(with(4.2, 1), "time_window");
}

TEST(TailCauses, TheReplicasMetricsNameOneThatNoHeaderDoes) {
  const StageTails stage = planted(
      for_each_job([](Job& job, Rng& rng) { job.ttft += 0.2 * static_cast<double>(rng.below(2)); }), 0);
  const auto with = [&](double mean) {
    const std::vector<ReplicaMetrics> replicas{{"a", {}, {{"time_to_first_token", 200, 10}}},
                                               {"b", {}, {{"time_to_first_token", 200, 200 * mean}}}};
    return causes_with(stage, {.stages = {{.end = 11s, .replicas = replicas}}});
  };
  EXPECT_EQ(with(0.25), "replica");
  EXPECT_EQ(with(0.06), "");
}

TEST(TailFits, TheChanceIsHypergeometric) {
  EXPECT_NEAR(std::exp(log_chance(10, 3, 3, 3)), 1.0 / 120, 1e-4);
  EXPECT_NEAR(std::exp(log_chance(10, 3, 3, 2)), 22.0 / 120, 1e-3);
  EXPECT_EQ(log_chance(10, 5, 4, 2), 0);
}

TEST(Slowest, KeepsTheSlowestOfEachTimingWithFailures) {
  Slowest slowest{2};
  for (const int ms : {30, 10, 50, 20, 40})
    slowest.add(streamed_reply(0s, {{ms * 1ms}}, 100ms - ms * 1ms), {});
  slowest.add(failed_request(0s, 5s, "TimeoutError", ""), {});
  EXPECT_THAT(slowest.by_ttft(), ElementsAre(testing::Field(&SlowRequest::ttft, 50ms),
                                             testing::Field(&SlowRequest::ttft, 40ms)));
  EXPECT_THAT(slowest.by_latency(), ElementsAre(testing::Field(&SlowRequest::latency, 5s),
                                                testing::Field(&SlowRequest::latency, 90ms)));
}

}  // namespace
}  // namespace inferometer::metrics::tail
