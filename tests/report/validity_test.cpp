#include <gmock/gmock.h>

#include <functional>
#include <span>

#include "report/console.hpp"
#include "report/sections.hpp"
#include "report/tally.hpp"
#include "support/records.hpp"

namespace inferometer::report {
namespace {

// A healthy open loop: 200 requests, 50 ms apart, each with 100 tokens 10 ms apart after a TTFT of 100 ms.
struct Scene {
  Scene() {
    std::vector<Chunk> chunks;
    chunks.reserve(100);
    for (int i = 0; i < 100; ++i) chunks.push_back({100ms + i * 10ms});
    for (int i = 0; i < 200; ++i) {
      Record& record = records.emplace_back(streamed_reply(i * 50ms, chunks, 1100ms));
      record.usage.prompt_tokens = record.client_prompt_tokens = 1000;
    }
  }

  void first(int count, const std::function<void(Record&)>& change) {
    std::for_each_n(records.begin(), count, change);
  }
  void all(const std::function<void(Record&)>& change) { std::ranges::for_each(records, change); }

  void delay(int count, Duration by) {
    first(count, [&](Record& record) { record.due -= by; });
  }
  void hold(int count, Duration by) {
    delay(count, by);
    first(count, [](Record& record) { record.held = true; });
  }
  void fail(int count, const char* type) {
    first(count, [&](Record& record) { record = failed_request(record.start, 1ms, type, ""); });
  }
  void close_loop() {
    info.load.type = LoadType::concurrent;
    info.load.stages = {{.concurrency = 8}};
  }
  // The gaps after each reply's first token, or its second, close up.
  void bunch(int gaps, Duration lag, int from = 0) {
    all([&](Record& record) {
      for (Chunk& chunk : std::span{record.chunks}.subspan(static_cast<std::size_t>(from)))
        chunk.at = std::max(chunk.at, record.start + 100ms + (from + gaps) * 10ms);
      record.loop_lag = lag;
    });
  }
  void queue(const std::function<Duration(Duration start)>& wait) {
    all([&](Record& record) {
      for (Chunk& chunk : record.chunks) chunk.at += wait(record.start);
      record.end += wait(record.start);
    });
  }

  RunSections sections() const {
    Tally tally{info};
    for (const Record& record : records) tally.add(record);
    return tally.sections();
  }

  RunInfo info{.streaming = true,
               .prompts_meant_cold = true,
               .ignore_eos = true,
               .load = {.stages = {{.rate = 20}}},
               .results = {{.end = 10s}}};
  std::vector<Record> records;
};

// A warning's code, or an invalidating one's with "!".
std::string codes(const Section& section) {
  std::string text;
  for (const metrics::Reason& reason : section.validity.reasons) {
    text += (text.empty() ? "" : " ") + std::string{reason.code} +
            (reason.verdict == metrics::Verdict::invalid ? "!" : "");
  }
  return text;
}

// `change` takes each step's amount in turn, on a new scene.
void expect_steps(const std::function<void(Scene&, int)>& change,
                  const std::vector<std::pair<int, std::string>>& steps) {
  for (const auto& [amount, expected] : steps) {
    Scene scene;
    change(scene, amount);
    const RunSections sections = scene.sections();
    EXPECT_EQ(codes(sections.stages.at(0)), expected) << "at " << amount;
    EXPECT_EQ(codes(sections.summary), expected) << "at " << amount;
  }
}

TEST(Validity, NoiseInAShortRunIsValid) {
  Scene scene;
  scene.records.resize(24);
  scene.delay(8, 50ms);
  scene.bunch(5, 50ms, 1);
  EXPECT_EQ(scene.sections().summary.validity.verdict(), metrics::Verdict::valid);
}

TEST(Validity, ClientLate) {
  expect_steps([](Scene& s, int ms) { s.delay(1, ms * 1ms); },
               {{249, ""}, {250, "client_late"}, {499, "client_late"}, {500, "client_late!"}});
  expect_steps([](Scene& s, int count) { s.delay(count, 101ms); }, {{10, ""}, {11, "client_late"}});
  expect_steps(
      [](Scene& s, int ms) {
        s.close_loop();
        s.delay(1, ms * 1ms);
      },
      {{1000, "client_late"}});
  expect_steps(
      [](Scene& s, int ms) {
        s.all([](Record& r) { r = streamed_reply(r.start, {{5ms, 1}}, 5ms); });
        s.delay(200, ms * 1ms);
      },
      {{10, ""}, {11, "client_late"}});
  expect_steps([](Scene& s, int ms) { s.delay(200, ms * 1ms); }, {{90, ""}});
}

TEST(Validity, ALateClientWithManyHandshakesIsToldToOpenConnectionsAhead) {
  const auto message = [](int connections, std::optional<Duration> tls) {
    Scene scene;
    scene.delay(1, 1s);
    scene.first(connections, [&](Record& record) { record.connect = ConnectTimes{1ms, tls}; });
    return scene.sections().summary.validity.reasons.at(0).message;
  };
  EXPECT_THAT(message(100, 5ms), testing::HasSubstr("100 TLS handshakes, which load.open_connections"));
  EXPECT_EQ(message(99, 5ms), message(0, 5ms));
  EXPECT_EQ(message(200, std::nullopt), message(0, 5ms));
}

TEST(Validity, ClientStalled) {
  expect_steps([](Scene& s, int ms) { s.records[7].loop_lag = ms * 1ms; },
               {{499, ""}, {500, "client_stalled!"}});
  expect_steps(
      [](Scene& s, int ms) {
        s.close_loop();
        s.records[7].loop_lag = ms * 1ms;
      },
      {{500, "client_stalled"}});
  expect_steps([](Scene& s, int gaps) { s.bunch(gaps, 250ms, 1); }, {{24, ""}, {25, "client_stalled"}});
}

TEST(Validity, FirstTokensThatTheClientTimedLate) {
  expect_steps([](Scene& s, int lag) { s.bunch(1, lag * 1ms); }, {{4, ""}, {5, "client_stalled"}});
  const auto write_late = [](Scene& s, int count, Duration by) {
    s.first(count, [&](Record& record) { record.sent = record.start + by; });
  };
  expect_steps([&](Scene& s, int count) { write_late(s, count, 2ms); }, {{9, ""}, {10, "client_stalled"}});
  expect_steps([&](Scene& s, int us) { write_late(s, 200, us * 1us); },
               {{1000, ""}, {1001, "client_stalled"}});
  expect_steps(
      [&](Scene& s, int ms) {
        write_late(s, 200, 20ms);
        s.all([&](Record& record) { record.connect = ConnectTimes{.tcp = ms * 1ms}; });
      },
      {{19, ""}, {18, "client_stalled"}});
}

TEST(Validity, ClientCpuAndLimits) {
  expect_steps([](Scene& s, int ms) { s.info.results[0].busiest_thread_cpu = ms * 1ms; },
               {{8000, ""}, {8100, "client_cpu"}, {9500, "client_cpu"}, {9600, "client_cpu!"}});
  expect_steps([](Scene& s, int ms) { s.info.results = {{.end = ms * 1ms, .busiest_thread_cpu = ms * 1ms}}; },
               {{999, ""}, {1000, "client_cpu!"}});
  expect_steps(
      [](Scene& s, int count) { s.fail(count, "ClientLimitError"); },
      {{2, "client_out_of_sockets"}, {3, "client_out_of_sockets!"}, {100, "client_out_of_sockets!"}});
  expect_steps([](Scene& s, int count) { s.first(count, [](Record& r) { r.lacked_socket = true; }); },
               {{0, ""}, {2, "client_out_of_sockets"}, {3, "client_out_of_sockets!"}});
}

TEST(Validity, Capped) {
  expect_steps([](Scene& s, int count) { s.hold(count, 400ms); }, {{2, ""}, {3, "capped"}, {99, "capped"}});
  expect_steps([](Scene& s, int count) { s.hold(count, 500ms); },
               {{1, "capped"}, {20, "capped"}, {21, "capped!"}});
  expect_steps(
      [](Scene& s, int cap) {
        s.close_loop();
        s.info.load.max_in_flight = cap;
      },
      {{8, ""}, {7, "capped"}});
}

TEST(Validity, FailuresAndSamples) {
  expect_steps([](Scene& s, int count) { s.fail(count, "HTTP Error 500"); },
               {{2, ""},
                {3, "many_failures"},
                {20, "many_failures"},
                {21, "many_failures!"},
                {200, "many_failures! few_samples!"}});
  expect_steps([](Scene& s, int count) { s.records.resize(static_cast<std::size_t>(count)); },
               {{20, ""}, {19, "few_samples"}});
}

TEST(Validity, Overloaded) {
  // The first and last quarters are 7.5 s apart, so 3% adds 225 ms and 4% adds 300 ms.
  const auto grow = [](Scene& s, int percent) {
    s.queue([&](Duration start) { return start * percent / 100; });
  };
  expect_steps(grow, {{3, ""}, {4, "overloaded"}});
  expect_steps(
      [&](Scene& s, int percent) {
        s.close_loop();
        grow(s, percent);
      },
      {{50, ""}});
  expect_steps(
      [&](Scene& s, int percent) {
        s.info.streaming = false;
        s.all([](Record& r) { r.chunks.clear(); });
        grow(s, percent);
      },
      {{10, ""}, {50, "overloaded"}});
  // A queue that has levelled off, and a late stall.
  expect_steps(
      [](Scene& s, int until) {
        s.queue([&](Duration start) { return std::min<Duration>(start, until * 1s); });
      },
      {{4, ""}, {10, "overloaded"}});
  expect_steps(
      [](Scene& s, int wait) { s.queue([&](Duration start) { return start > 9s ? wait * 1s : 0s; }); },
      {{5, ""}});
}

TEST(Validity, CacheHits) {
  const auto cache = [](Scene& s, int tokens) { s.all([&](Record& r) { r.usage.cached_tokens = tokens; }); };
  expect_steps(cache, {{109, ""}, {111, "cache_hits"}, {509, "cache_hits"}, {511, "cache_hits!"}});
  expect_steps(
      [&](Scene& s, int tokens) {
        s.info.prompts_meant_cold = false;
        cache(s, tokens);
      },
      {{1000, ""}});
  expect_steps(
      [&](Scene& s, int template_tokens) {
        s.info.api = ApiType::chat;
        s.all([&](Record& r) { r.client_prompt_tokens = 1000 - template_tokens; });
        cache(s, template_tokens);
      },
      {{600, ""}});
}

TEST(Validity, Lengths) {
  const auto ask = [](Scene& s, int tokens) { s.all([&](Record& r) { r.max_tokens = tokens; }); };
  expect_steps(ask, {{105, ""}, {106, "short_outputs"}, {100, ""}, {99, "long_outputs"}});
  expect_steps(
      [&](Scene& s, int tokens) {
        s.info.ignore_eos = false;
        s.info.server_type = ServerType::openai;
        ask(s, tokens);
      },
      {{105, ""}, {106, "short_outputs"}});
  expect_steps(
      [&](Scene& s, int tokens) {
        s.info.ignore_eos = false;
        ask(s, tokens);
      },
      {{1000, ""}});
  expect_steps([](Scene& s, int ours) { s.all([&](Record& r) { r.client_output_tokens = ours; }); },
               {{88, ""}, {87, "token_count_mismatch"}, {113, ""}, {114, "token_count_mismatch"}});
  const auto count = [](Scene& s, int theirs) { s.all([&](Record& r) { r.usage.prompt_tokens = theirs; }); };
  expect_steps(count, {{1052, ""}, {1053, "token_count_mismatch"}, {948, ""}, {947, "token_count_mismatch"}});
  expect_steps(
      [&](Scene& s, int theirs) {
        s.info.api = ApiType::chat;
        count(s, theirs);
      },
      {{2000, ""}, {947, "token_count_mismatch"}});
}

TEST(Validity, PromptsTruncated) {
  const auto see = [](Scene& s, int tokens) { s.all([&](Record& r) { r.usage.prompt_tokens = tokens; }); };
  expect_steps(see, {{768, "token_count_mismatch"}, {767, "prompts_truncated!"}});
  expect_steps(
      [&](Scene& s, int tokens) {
        s.all([](Record& r) { std::swap(r.rough_prompt_tokens, r.client_prompt_tokens); });
        see(s, tokens);
      },
      {{700, ""}, {667, "prompts_truncated!"}});
  expect_steps(
      [&](Scene& s, int tokens) {
        s.all([](Record& r) { r.rough_prompt_tokens = 700, r.client_prompt_tokens.reset(); });
        see(s, tokens);
      },
      {{520, ""}, {512, "prompts_truncated!"}, {511, "prompts_truncated!"}});
  expect_steps([](Scene& s, int count) { s.first(count, [](Record& r) { r.usage.prompt_tokens = 512; }); },
               {{1, "prompts_truncated"}, {21, "prompts_truncated!"}});
}

TEST(Validity, EmptyReplies) {
  const auto empty = [](Scene& s, int count, std::optional<std::int64_t> tokens, std::int64_t asked) {
    s.info.streaming = s.info.ignore_eos = false;
    s.first(count, [&](Record& r) {
      r.chunks.clear();
      r.without_text = true;
      r.usage.completion_tokens = tokens;
      r.max_tokens = asked;
    });
  };
  expect_steps([&](Scene& s, int count) { empty(s, count, 0, 100); },
               {{2, ""}, {3, "empty_replies"}, {21, "empty_replies!"}});
  expect_steps([&](Scene& s, int count) { empty(s, count, {}, 100); }, {{200, "empty_replies!"}});
  expect_steps([&](Scene& s, int asked) { empty(s, 200, 1, asked); }, {{1, ""}, {100, "empty_replies!"}});
  expect_steps([&](Scene& s, int tokens) { empty(s, 200, tokens, 100); }, {{100, "empty_replies!"}});
  expect_steps([](Scene& s, int count) { s.first(count, [](Record& r) { r.without_text = true; }); },
               {{100, ""}, {101, "empty_replies"}});
}

TEST(Validity, Streams) {
  expect_steps([](Scene& s, int count) { s.first(count, [](Record& r) { r.chunks.clear(); }); },
               {{2, ""}, {3, "not_streamed"}});
  expect_steps([](Scene& s, int gaps) { s.bunch(gaps, 20ms); },
               {{49, ""}, {50, "chunks_buffered"}, {99, "chunks_buffered"}});
  expect_steps(
      [](Scene& s, int chunks) {
        s.all([&](Record& r) { r.chunks.resize(static_cast<std::size_t>(chunks)); });
      },
      {{50, ""}, {49, "chunks_buffered"}});
}

TEST(Validity, ARunThatDidNotEnd) {
  expect_steps([](Scene& s, int status) { s.info.results[0].status = static_cast<Status>(status); },
               {{0, ""}, {1, "cut_short"}, {2, "cut_short"}, {3, "cut_short"}});
  Scene scene;
  scene.info.load.stages.resize(2);
  EXPECT_EQ(codes(scene.sections().stages[0]), "");
  EXPECT_EQ(codes(scene.sections().summary), "cut_short");
  scene.info.results.clear();
  EXPECT_EQ(codes(scene.sections().summary), "records_missing!");
  scene.records.clear();
  EXPECT_EQ(codes(scene.sections().summary), "few_samples!");
}

TEST(Validity, TheSummaryNamesTheWorstStage) {
  Scene scene;
  scene.info.load.stages.resize(2);
  scene.info.results.push_back({.stage = 1, .end = 10s});
  scene.records[0].due -= 300ms;
  scene.records[199].due -= 1s;
  for (std::size_t i = 100; i < 200; ++i) scene.records[i].id.stage = 1;
  const std::string console = console_text(scene.info, scene.sections(), "", false);
  EXPECT_THAT(
      console,
      testing::HasSubstr(
          "Verdict     Invalid: do not rely on these results\n            [client_late] Stage 1 (and 1 "
          "more): The client started requests up\n            to 1 s late"));
  EXPECT_THAT(console, testing::ContainsRegex("\n0 warning .*\n1 invalid "));
}

}  // namespace
}  // namespace inferometer::report
