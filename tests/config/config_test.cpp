#include <gmock/gmock.h>

#include "base/file.hpp"
#include "config/loading.hpp"

namespace inferometer::config {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using Cases = std::vector<std::pair<std::string, std::string>>;

Loaded load_fixture(const std::string& name) {
  return load_file(read_file("tests/fixtures/" + name, 1U << 20U));
}

TEST(InferencePerf, ItsSavedAndLoggedConfigsLoadWithoutAWord) {
  const Cases cases{{"saved_rate.yaml", "constant [2 - 2 1s] [3 - 3 1s]"},
                    {"saved_concurrent.yaml", "concurrent [- 2 12 -] [- 4 20 -]"},
                    {"saved_0_7_0.yaml", "constant [2 - 2 1s] [3 - 3 1s]"},
                    {"pasted_log.txt", "constant [2 - 2 1s] [3 - 3 1s]"}};
  for (const auto& [name, stages] : cases) {
    const Loaded loaded = load_fixture("config/" + name);
    EXPECT_EQ(loaded.errors + loaded.warnings + show_stages(loaded.plan), stages);
    EXPECT_THAT(loaded.notes, ElementsAre(HasSubstr("use_server_output_tokens changes nothing")));
  }
  EXPECT_EQ(load_fixture("config/saved_lora.yaml").plan.load.adapters.size(), 2);
}

TEST(Config, ReachesThePlan) {
  const Loaded loaded = load_fixture("fuzz/config/everything.yaml");
  const Plan& plan = loaded.plan;
  ASSERT_EQ(loaded.errors + loaded.warnings, "");
  EXPECT_EQ(plan.seed, 1234);
  EXPECT_EQ(plan.api.type, ApiType::chat);
  EXPECT_EQ(plan.api.headers.at(1).value, "no");
  EXPECT_EQ(plan.api.extra_body, R"({"temperature":0.5,"ignore_eos":null,"stop":["\n"],"top_k":16})");
  EXPECT_EQ(plan.api.response_format, R"({"type":"json_schema","json_schema":{"name":"structured_output",)"
                                      R"("schema":{"type":"object","required":["a"]}}})");
  EXPECT_EQ(show_data(plan),
            "random lognormal(8..2000 mean 100 sd 20 skew 0) lognormal(8..2000 mean 50 sd 20 skew 0) -");
  EXPECT_TRUE(plan.data.input_length->lognormal_from_min);
  EXPECT_EQ(show_stages(plan), "poisson [0.29 - 29 100s] [5 - 20 4s]");
  EXPECT_EQ(plan.load.arrival, Arrival::gamma);
  EXPECT_EQ(plan.load.burstiness, 0.5);
  EXPECT_EQ(plan.report.header_ttft, 200ms);
  EXPECT_EQ(plan.report.goodput.ttft, 250ms);
  EXPECT_EQ(plan.server.base_url, "https://example.test:8443");
  EXPECT_THAT(*plan.storage.folder, testing::MatchesRegex("reports-19[0-9]{6}-[0-9]{6}"));
}

TEST(Config, DefaultsAddNoHiddenLimit) {
  const Plan plan = load_file(minimal).plan;
  EXPECT_FALSE(plan.load.max_in_flight || plan.load.threads || plan.load.request_timeout);
  EXPECT_EQ(plan.load.arrival, Arrival::scaled);
  EXPECT_EQ(load_over_minimal("load: {type: poisson}").plan.load.arrival, Arrival::exponential);
  EXPECT_FALSE(load_over_minimal("load: {request_timeout: 0}").plan.load.request_timeout);
  EXPECT_FALSE(load_over_minimal("storage: null").plan.storage.folder);
}

TEST(Config, CapsRequestsInFlightOnlyAsWritten) {
  const Cases cases{
      {"{num_workers: 4}", "-"},
      {"{worker_max_concurrency: 10}", "10"},
      {"{worker_max_concurrency: 10, num_workers: 0}", "10"},
      {"{worker_max_concurrency: 10, worker_max_tcp_connections: 7, num_workers: 3}", "21"},
      {"{worker_max_tcp_connections: 0}", "-"},
      {"{type: concurrent, stages: [{concurrency_level: 9, duration: 1}], worker_max_concurrency: 2}", "-"}};
  for (const auto& [yaml, cap] : cases) {
    const Loaded loaded = load_over_minimal("load: " + yaml);
    EXPECT_EQ(loaded.errors + show(loaded.plan.load.max_in_flight), cap) << yaml;
  }
}

TEST(Config, AReplayTakesItsLengthsAndWindowFromItsTrace) {
  const std::string replay =
      "server: {type: sim}\nload: {type: trace_replay, trace: {file: t, speed: 2, start: 5}";
  const Cases cases{
      {"}", "trace_replay [- - - -] random - - t(x2 from 5s for -)"},
      {", stages: [{rate: 1, duration: 9}]}\ndata: {trace: {file: ./t}}",
       "trace_replay [1 - - -] random - - t(x2 from 5s for -)"},
      {"}\ndata: {trace: {file: u}}", "trace_replay [- - - -] random - - u(x1 from 0s for -)"},
      {", stages: [{rate: 2, duration: 9}]}\ndata: {type: mock}", "trace_replay [2 - 18 9s] mock - - -"}};
  for (const auto& [rest, expected] : cases) {
    const Loaded loaded = load_file(replay + rest);
    EXPECT_EQ(loaded.errors + show_stages(loaded.plan) + ' ' + show_data(loaded.plan), expected);
  }
}

TEST(Config, RefusesByFileLineAndKey) {
  const Cases cases{
      {"api:\n  stremaing: true",
       "a.yaml:2: error: unknown key \"api.stremaing\"\n  hint: did you mean \"streaming\"?"},
      {"api: {type: Chat}", "rerank or transcriptions, not \"Chat\"\n  hint: did you mean \"chat\"?"},
      {"api: {streaming: ture}", "api.streaming must be true or false"},
      {"api: {slo_unit: sec}", "api.slo_unit must be s, ms or us"},
      {R"(api: {headers: {a: "b\r\nc: d"}})", "api.headers.a has a line break"},
      {"api: {headers: {'a b': c}}", "is not a header name"},
      {"api: {headers: {Content-Length: 1}}", "cannot be set"},
      {"api:", "api must be a block of keys, not null"},
      {"data: {type: synthetic_agentic}", "data.synthetic_agentic is needed for this data type"},
      {"data: {input_distribution: {min: 2000}}", "has min 2000 above max 1024"},
      {"data: {input_distribution: {variance: 4, std_dev: 3}}", "variance disagrees with std_dev"},
      {"load: {num_workers: 1.5}", "must be a whole number from 0 to 1,024, not \"1.5\""},
      {"load: {burstiness: 2}", "load.burstiness applies only when load.arrival is gamma"},
      {"load: {ramp_up: 2}", "load.ramp_up applies only when load.type is concurrent"},
      {"load: {worker_max_concurrency: 0}", "nothing could be sent"},
      {"load: {until_precise: {figure: itl.p99}}", "load.until_precise.figure must be a mean"},
      {"report: {thresholds: [ttft.p95 < 200]}", "report.thresholds[0] cannot be read"},
      {"load: {type: trace_replay}", "load.trace is needed"},
      {"load: {stages: []}", "load.stages is missing or empty"},
      {"load: {stages: [{rate: 0.1, duration: 5}]}", "load.stages[0] would send nothing"},
      {"load: {stages: [{rate: 1, duration: 5, num_requests: 6}]}", "disagrees with rate and duration"},
      {"load: {stages: [{rate: 1e-9, num_requests: 6}]}", "over the limit"},
      {"load: {stages: [{concurrency_level: 1, num_requests: 6}]}",
       "applies only when load.type is concurrent"},
      {"report: {goodput: {constraints: {latency: 1}}}",
       "unknown key \"report.goodput.constraints.latency\""},
      {"report: {request_lifecycle: {percentiles: [50, 101]}}",
       "percentiles[1] must be a number from 0 to 100"},
      {"server: null", "--server.type sim"},
      {"server: {base_url: 'localhost:8000'}", "must start with http:// or https://"},
      {"server: {base_url: 'http://h:99999'}", "port must be from 1 to 65535"},
      {"server: {base_url: 'http://h?a=1,http://g?a=2'}", "differ in their routes or queries"},
      {"server: {ca_path: ca.pem}", "applies only to an https URL"},
      {"server: {sim: {max_num_seqs: 1}}", "server.sim applies only when server.type is sim or mock"},
      {"server: {discover: false}", "server.model_name is needed"},
      {"- a", "a config must be a block of keys"},
  };
  for (const auto& [yaml, message] : cases)
    EXPECT_THAT(load_over_minimal(yaml).errors, HasSubstr(message)) << yaml;
}

TEST(Config, ReportsEveryErrorAtOnceAndEachOnce) {
  EXPECT_EQ(
      load_file("server: {base_url: h}\napi: {streaming: 2}\nload:\n  stages:\n  - {rate: x, duration: 1}")
          .errors,
      "a.yaml:1: error: server.base_url must start with http:// or https://\n"
      "  hint: such as http://localhost:8000\n"
      "a.yaml:2: error: api.streaming must be true or false, not \"2\"\n"
      "a.yaml:5: error: load.stages[0].rate must be a number above 0, up to 1,000,000,000, not \"x\"");
}

TEST(Config, RefusesWhatHasNoEffectOrElseWarnsAndDoesNotSaveIt) {
  const Cases cases{
      {"notes: x", "unknown key \"notes\" is ignored"},
      {"streaming: true", "did you mean api.streaming?"},
      {"data: {path: x}", "data.path has no effect unless data.type is"},
      {"data: {input_distribution: {skew: 2}}", "skew has no effect"},
      {"data: {input_distribution: {type: uniform, mean: 20}}", "mean has no effect on a uniform"},
      {"data: {type: random, trace: {file: t}, input_distribution: {}, output_distribution: {}}",
       "has no effect beside data.trace"},
      {"load: {trace: {file: t}}", "load.trace has no effect"},
      {"load: {type: concurrent, stages: [{concurrency_level: 1, num_requests: 5, duration: 9}]}",
       "duration has no effect"},
      {"server: {key_path: k, base_url: 'https://h'}", "key_path has no effect without server.cert_path"},
  };
  for (const auto& [yaml, message] : cases) {
    const Loaded loaded = load_over_minimal(yaml);
    EXPECT_THAT(loaded.warnings, HasSubstr(message)) << yaml;
    const Loaded again = load_file(loaded.saved);
    EXPECT_EQ(loaded.errors + again.errors + again.warnings, "") << yaml;
    EXPECT_THAT(load_strictly(yaml).errors, HasSubstr("a.yaml:1: error: ")) << yaml;
  }
}

TEST(Config, SaysWhereAKeyBelongs) {
  const Cases cases{
      {"thresholds: [ttft.p95 < 1s]", "did you mean report.thresholds?"},
      {"model: m", "did you mean server.model_name"},
      {"input_distribution: {mean: 9}", "did you mean data.input_distribution"},
      {"load: {colour: 9}", "this block takes type"},
      {"load: {rate: 9}", "load.stages[].rate"},
      {"server: {tokenizer: {token: t}}", "tokenizer belongs at the top level"},
      {"load: {data: {type: mock}}", "data belongs at the top level"},
      {"api.type: chat", "only flags join them with dots"},
      {"data: {type: mock, multimodal: {image: {}}}", "applies only when data.type is random, synthetic"},
      {"report: {thresholds: [ttft.p95 < 1s]}\nreport: {}", "a.yaml:2: error: "},
  };
  for (const auto& [yaml, message] : cases)
    EXPECT_THAT(load_strictly(yaml).errors, HasSubstr(message)) << yaml;
}

TEST(Config, OnlyWarnsOfTheIdleKeysThatInferencePerfsExamplesHave) {
  for (const char* yaml : {
           "data: {input_distribution: {type: uniform, min: 16, max: 64, mean: 32, std_dev: 8}}",
           "load: {type: concurrent, worker_max_concurrency: 9, stages: [{concurrency_level: 1, "
           "num_requests: 1}]}",
           "load: {type: trace_replay, trace: {file: t}, stages: [{rate: 1, duration: 30}]}",
       }) {
    EXPECT_EQ(load_strictly(yaml).errors, "");
    EXPECT_THAT(load_strictly(yaml).warnings, HasSubstr("has no effect")) << yaml;
  }
}

TEST(Config, ASavedOneLoadsWithTheIdleKeysThatItsRunKept) {
  const std::string breaker = "circuit_breakers: [{name: b, metrics: {matches: ['@']}, triggers: []}]";
  EXPECT_THAT(load_strictly(breaker).errors, HasSubstr("load.circuit_breakers does not name it"));
  const std::string saved = load_over_minimal(breaker).saved;
  EXPECT_EQ(load_strictly(saved).errors, "");
  EXPECT_THAT(load_strictly(saved + "thresholds: []").errors, HasSubstr("report.thresholds"));
  EXPECT_EQ(load_strictly("data: {type: mock, mix: [{label: a, type: mock}]}").errors, "");
}

TEST(Config, AFlagMayLeaveAFilesKeysIdle) {
  EXPECT_EQ(load_strictly("", {{"--server.type", "sim"}}).errors, "");
  EXPECT_EQ(load_strictly("data: {type: file, path: p}", {{"--data.type", "mock"}}).errors, "");
}

TEST(Config, AsksForInferencePerfsDefaultsWithMockData) {
  const Plan plan = load_over_minimal("data: {type: mock}").plan;
  EXPECT_EQ(show_data(plan), "mock - - -");
  EXPECT_FALSE(plan.api.streaming);
  EXPECT_EQ(show_stages(load_file("server: {base_url: 'http://h'}").plan), "concurrent [- 4 - 10s]");
}

TEST(Secrets, AreSentButNeverSaved) {
  const Loaded loaded = load_over_minimal(
      "server: {api_key: SECRET1}\ntokenizer: {token: SECRET2}\n"
      "api:\n  headers: {X-Api-Key: SECRET3, X-Other: Bearer SECRET4, User-Agent: blue}\n"
      "  extra_body: {vendor: {access_token: SECRET5}, eos_token: end, properties: {password: {type: "
      "string}}}");
  EXPECT_EQ(loaded.plan.server.api_key, "SECRET1");
  EXPECT_THAT(loaded.plan.api.extra_body, HasSubstr("SECRET5"));
  EXPECT_THAT(loaded.plan.secrets, IsSupersetOf({"SECRET1", "SECRET2", "SECRET3", "SECRET4", "SECRET5"}));
  EXPECT_THAT(loaded.saved, AllOf(Not(HasSubstr("SECRET")), HasSubstr("blue"), HasSubstr("eos_token: end"),
                                  HasSubstr("type: string")));
  EXPECT_THAT(
      load_file(loaded.saved).errors,
      AllOf(HasSubstr("server.api_key holds a secret that was left out"), HasSubstr("--api-key"),
            HasSubstr("--tokenizer.token"), HasSubstr("--api.headers"), HasSubstr("--api.extra_body")));
  const Loaded again =
      load_file(loaded.saved, {{"--api-key", "a"},
                               {"--tokenizer.token", "b"},
                               {"--api.headers", R"({"x-api-key": "c", "X-Other": null})"},
                               {"--api.extra_body", R"({"vendor": {"access_token": "d"}})"}});
  EXPECT_EQ(again.errors, "");
  EXPECT_EQ(again.plan.api.headers.size(), 2);
}

TEST(Secrets, AreAnyValueOfAUrlsQueryButTheVersion) {
  const Loaded loaded =
      load_over_minimal("server: {base_url: 'http://h?api-version=2024-10-21&code=SECRET12'}");
  EXPECT_THAT(loaded.saved, HasSubstr("?api-version=2024-10-21&code=<redacted>"));
  EXPECT_THAT(loaded.plan.secrets, testing::ElementsAre("SECRET12"));
  EXPECT_THAT(load_file(loaded.saved).errors, HasSubstr("holds a secret that was left out"));
}

TEST(Secrets, ALoginInTheUrlBecomesAHeader) {
  const Loaded loaded = load_over_minimal("server: {base_url: 'http://Aladdin:open%20sesame@[::1]:80/a/v1'}");
  EXPECT_EQ(loaded.plan.server.base_url, "http://[::1]:80/a");
  EXPECT_EQ(loaded.plan.api.headers.at(0).value, "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==");  // From RFC 7617.
  EXPECT_THAT(loaded.plan.secrets, testing::Contains("open sesame"));
  EXPECT_THAT(loaded.saved, Not(HasSubstr("sesame")));
  EXPECT_THAT(load_file(loaded.saved).errors, HasSubstr("give the whole URL with --server.base_url"));
}

TEST(Secrets, StayOutOfErrors) {
  for (const char* yaml :
       {"server: {api_key: [SECRET]}", "server: {api_key:SECRET}", "server: api_key:SECRET",
        R"(server: {api_key: "SECRET\nx"})", "server: {api_key: !SECRET }", "server: {api_kye: SECRET}",
        "server: {base_url: 'http://u:SECRET/x@h'}", "server: {base_url: 'http://h?key=SECRET#x'}",
        "api: {headers: {'Authorization: Bearer SECRET': x}}", "api: {headers: SECRET}"}) {
    const Loaded loaded = load_over_minimal(yaml);
    EXPECT_THAT(loaded.errors + loaded.warnings, AllOf(HasSubstr("a.yaml:1"), Not(HasSubstr("SECRET"))))
        << yaml;
  }
}

struct FlagCase {
  std::string file;
  Flags flags;
  std::string expected;
};

Loaded load_case(const FlagCase& test) {
  return test.file.empty() ? load_documents({}, test.flags) : load_file(test.file, test.flags);
}

TEST(Flags, ShapeTheLoad) {
  const Flag url{"--url", "http://h"};
  const std::string two =
      "server: {type: sim}\nload: {type: poisson, arrival: even, stages: [{rate: 1, duration: 5}, {rate: 2, "
      "duration: 6}]}";
  const std::string closed = read_file("tests/fixtures/config/saved_concurrent.yaml", 1U << 20U);
  const std::vector<FlagCase> cases{
      {"", {url}, "concurrent [- 4 - 10s]"},
      {"", {{"--server.type", "sim"}}, "concurrent [- 4 - 10s]"},
      {"", {url, {"--requests", "7"}}, "concurrent [- 4 7 -]"},
      {"", {url, {"--rate", "2"}}, "constant [2 - 20 10s]"},
      {"",
       {url, {"--rate", "1"}, {"--rate", "2"}, {"--duration", "1m"}, {"--load.type", "poisson"}},
       "poisson [2 - 120 60s]"},
      {"", {url, {"--trace", "t"}, {"--duration", "30s"}}, "trace_replay [- - - -]"},
      {two, {{"--rate", "4"}}, "poisson [4 - 20 5s]"},
      {two, {{"--requests", "8"}}, "poisson [1 - 8 8s] [2 - 8 4s]"},
      {two, {{"--concurrency", "3"}}, "concurrent [- 3 - 5s]"},
      {two, {{"--trace", "t"}}, "trace_replay [- - - -]"},
      {two, {{"--load.stages", R"([{"rate":3,"duration":1}])"}}, "poisson [3 - 3 1s]"},
      {closed, {{"--duration", "2"}}, "concurrent [- 2 - 2s] [- 4 - 2s]"},
      {closed, {{"--rate", "6"}}, "constant [6 - 12 2s]"},
  };
  for (const FlagCase& test : cases) {
    const Loaded loaded = load_case(test);
    EXPECT_EQ(loaded.errors + loaded.warnings + show_stages(loaded.plan), test.expected);
  }
}

TEST(Flags, ShapeTheData) {
  const Flag url{"--url", "http://h"};
  const std::vector<FlagCase> cases{
      {"", {url}, "random fixed(128..128 mean 128 sd 0 skew 0) fixed(64..64 mean 64 sd 0 skew 0) -"},
      {"",
       {url, {"--input-len", "5000"}},
       "random fixed(5000..5000 mean 5000 sd 0 skew 0) fixed(64..64 mean 64 sd 0 skew 0) -"},
      {"", {url, {"--trace", "t"}, {"--duration", "30"}}, "random - - t(x1 from 0s for 30s)"},
      {minimal + "\ndata: {type: mock}", {{"--trace", "t"}}, "random - - t(x1 from 0s for -)"},
      {"", {{"--server.base_url", "http://h"}, {"--data.type", "mock"}}, "mock - - -"},
      {minimal,
       {url, {"--data.input_distribution.mean", "020"}},
       "random normal(5..1024 mean 20 sd 7.8125 skew 0) fixed(64..64 mean 64 sd 0 skew 0) -"},
  };
  for (const FlagCase& test : cases) {
    const Loaded loaded = load_case(test);
    EXPECT_EQ(loaded.errors + loaded.warnings + show_data(loaded.plan), test.expected);
    EXPECT_TRUE(loaded.plan.api.streaming);
  }
}

TEST(Flags, UrlLeavesTheSimulatorOfAFile) {
  const Loaded loaded =
      load_over_minimal("server: {type: sim, sim: {max_num_seqs: 1}}", {{"--url", "http://real/"}});
  EXPECT_EQ(loaded.errors + loaded.plan.server.base_url, "http://real");
}

TEST(Flags, ANullInTheBodySurvivesMerging) {
  const Loaded loaded = load_over_minimal("api: {extra_body: {a: 1, b: null}}",
                                          {{"--api.extra_body", R"({"a":null,"c":"1"})"}});
  EXPECT_EQ(loaded.plan.api.extra_body, R"({"a":null,"b":null,"c":"1"})");
}

TEST(Flags, ReplaceAKeysOtherSpelling) {
  const std::string file = "data: {shared_prefix: {num_groups: bad}}";
  EXPECT_THAT(load_over_minimal(file).errors, HasSubstr("num_unique_system_prompts must be"));
  EXPECT_THAT(load_over_minimal(file, {{"--data.shared_prefix.num_unique_system_prompts", "2"}}).errors,
              Not(HasSubstr("must be")));
}

TEST(Flags, ConflictsAndBadValuesAreUsageErrors) {
  const std::vector<FlagCase> cases{
      {minimal, {{"--rate", "1"}, {"--concurrency", "1"}}, "--rate and --concurrency conflict"},
      {minimal, {{"--duration", "1"}, {"--requests", "1"}}, "--duration and --requests conflict"},
      {minimal,
       {{"--concurrency", "1"}, {"--load.type", "poisson"}},
       "--concurrency and --load.type conflict"},
      {minimal, {{"--rate", "1"}, {"--load.stages", "[]"}}, "--rate and --load.stages conflict"},
      {minimal, {{"--model", "a"}, {"--server.model_name", "b"}}, "--model and --server.model_name conflict"},
      {minimal, {{"--input-len", "1"}, {"--data.input_distribution.max", "9"}}, "conflict"},
      {minimal, {{"--api.streaming", "ture"}}, "--api.streaming: error: api.streaming must be true or false"},
      {minimal, {{"--duration", "soon"}}, "--duration: error:"},
      {minimal, {{"--load.stages", "[{"}}, "not valid YAML or JSON"},
  };
  for (const FlagCase& test : cases) {
    const Loaded loaded = load_case(test);
    EXPECT_THAT(loaded.errors, HasSubstr(test.expected));
    EXPECT_TRUE(loaded.is_usage_error) << test.expected;
  }
}

}  // namespace
}  // namespace inferometer::config
