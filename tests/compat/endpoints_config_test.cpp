#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <map>

#include "compat/endpoints/config/flags.hpp"
#include "compat/endpoints/config/templates.hpp"
#include "compat/endpoints/data/indexed.hpp"

namespace inferometer::compat::endpoints {
namespace {

using testing::HasSubstr;
using Flags = std::vector<std::string>;

constexpr std::string_view base = R"(
type: offline
model_params: {name: m}
endpoint_config: {endpoints: ["http://localhost:8000"]}
datasets: [{path: rows.jsonl}]
)";

std::optional<std::string> variable(const std::string& name) {
  const std::map<std::string, std::string> known{{"A", "a"}, {"EMPTY", ""}, {"NESTED", "$A $$"}};
  return known.contains(name) ? std::optional{known.at(name)} : std::nullopt;
}

struct Loaded {
  Config config;
  std::string errors, warnings;
};

Loaded attempt(const Flags& flags, std::string_view yaml = base) {
  Loaded loaded;
  Findings findings;
  try {
    Sources sources;
    sources.file = {"run.yaml", std::string{yaml}};
    sources.flags = read_flags(flags, findings).keys;
    sources.variables = variable;
    loaded.config = load(sources, findings);
  } catch (const Error& error) {
    for (const Diagnostic& diagnostic : error.diagnostics())
      loaded.errors += render(diagnostic, "error") + '\n';
  }
  for (const Diagnostic& warning : findings.warnings) loaded.warnings += render(warning, "warning") + '\n';
  for (const std::string& note : findings.notes) loaded.warnings += note + '\n';
  return loaded;
}

Config loaded(const Flags& flags, std::string_view yaml = base) {
  Loaded result = attempt(flags, yaml);
  if (!result.errors.empty()) throw std::runtime_error{result.errors};
  return std::move(result.config);
}

LoadPlan settled(const Flags& flags, std::uint64_t rows, std::int64_t sockets = 100'000) {
  Config config = loaded(flags);
  settle_counts(config, rows, sockets);
  return config.plan.load;
}

std::string expanded(const std::string& text) {
  Findings findings;
  Node node = text_node(text);
  expand_variables(node, variable, findings);
  return findings.errors.empty() ? node.text : findings.errors.front().problem;
}

TEST(EndpointsCounts, FollowTheRateAndTheDurationInWholePasses) {
  EXPECT_EQ(settled({}, 1).stages[0].num_requests, 6601);
  EXPECT_EQ(settled({}, 1000).stages[0].num_requests, 7000);
  EXPECT_EQ(settled({"--duration", "0"}, 37).stages[0].num_requests, 37);
  EXPECT_EQ(settled({"--duration", "1.5s", "--target-qps", "3"}, 4).stages[0].num_requests, 8);
  EXPECT_EQ(settled({"--duration", "1m", "--num-samples", "5"}, 1000).stages[0].num_requests, 5);
  EXPECT_EQ(settled({"--warmup"}, 37).warmup->num_requests, 37);
}

TEST(EndpointsCounts, AnOfflineRunOpensAsManyConnectionsAsItMay) {
  EXPECT_EQ(settled({}, 1000).stages[0].concurrency, 7000);
  EXPECT_EQ(settled({}, 1000, 900).stages[0].concurrency, 900);
  EXPECT_EQ(settled({"--warmup"}, 1000, 900).stages[0].concurrency, 450);
  EXPECT_EQ(settled({"--max-connections", "8"}, 1000).stages[0].concurrency, 8);
}

TEST(EndpointsVariables, AreExpandedOnce) {
  EXPECT_EQ(expanded("$A/${A}b/${B:-x:-y}/${A:-x}/${EMPTY:-x}"), "a/ab/x:-y/a/");
  EXPECT_EQ(expanded("$$A $NESTED"), "$A $A $$");
  EXPECT_EQ(expanded("5$ $1 ${ ${A ${A:-x"), "5$ $1 ${ ${A ${A:-x");
  EXPECT_EQ(expanded("$AB"), "the environment variable AB is not set");
}

TEST(EndpointsVariables, AnEscapedTextExpandsToItself) {
  EXPECT_TRUE(rc::check([] {
    const auto text = *rc::gen::container<std::string>(rc::gen::elementOf(std::string{"$${}:-A1 "}));
    Node node = text_node(text);
    escape_variables(node);
    RC_ASSERT(expanded(node.text) == text);
  }));
}

TEST(EndpointsFlags, HaveDottedFlatAndShortSpellings) {
  for (const char* flag :
       {"--warmup-requests", "--n-requests", "--warmup.n-requests", "--settings.warmup.n_requests"})
    EXPECT_EQ(loaded({"--warmup", flag, "9"}).plan.load.warmup->num_requests, 9) << flag;
  EXPECT_FALSE(loaded({"--warmup", "--no-warmup"}).plan.load.warmup);
  EXPECT_TRUE(loaded({"--insecure", "--client.no-insecure"}).plan.server.verify_tls);
  EXPECT_FALSE(loaded({"--performance-drain-timeout", "None"}).plan.load.drain_timeout);
  EXPECT_EQ(loaded({"--model-params.chat-template-kwargs.enable_thinking", "false", "--seed=-3"})
                .plan.api.extra_body,
            R"({"seed":-3,"chat_template_kwargs":{"enable_thinking":false}})");
  EXPECT_EQ(all_urls(loaded({"--endpoints", "http://a/v1,http://b", "--endpoints", "http://c"}).plan.server),
            (Flags{"http://a", "http://b", "http://c"}));
}

TEST(EndpointsDatasets, AnArgumentSetsNestedKeys) {
  const std::string dataset =
      "perf:d/a.csv,parser.prompt=q,format=.csv,generation_config_override.top_k=null,"
      "generation_config_override.max_new_tokens=7";
  const Plan plan =
      loaded({"--model-params.top-p", "0.5", "--model-params.top-k", "4", "--dataset", dataset}).plan;
  const IndexedDataPlan& rows = *indexed_of(plan.data);
  EXPECT_EQ(std::tie(rows.name, rows.path, rows.format, rows.max_tokens),
            std::tuple("a", "d/a.csv", "csv", 7));
  EXPECT_EQ(rows.parser.at("prompt"), "q");
  EXPECT_EQ(plan.api.extra_body, R"({"top_p":0.5})");
}

TEST(EndpointsRulesets, FixAllThreeSeeds) {
  const Config config =
      loaded({"--warmup"}, std::string{base} + "submission_ref: {model: x, ruleset: mlperf-inference-v5.1}");
  EXPECT_EQ(config.plan.seed, 18209322760996052031U);
  EXPECT_EQ(indexed_of(config.plan.data)->order_seed, 14771362308971278857U);
  EXPECT_EQ(config.plan.load.warmup->seed, 14771362308971278857U);
}

TEST(EndpointsRulesets, HaveANameForTheCurrentRound) {
  const Config config =
      loaded({}, std::string{base} + "submission_ref: {model: x, ruleset: mlcommons-current}");
  EXPECT_EQ(config.plan.seed, 16159082839903944936U);
}

TEST(EndpointsConfig, IsSavedAsOneThatLoadsTheSame) {
  const Config first = loaded({"--model", "a$b", "--duration", "2m", "--model-params.top-k", "4", "--dataset",
                               "random,generate_params.range_ratio=0.5,generation_config_override.seed=1"});
  const Config second = loaded({}, saved_yaml(first.settings));
  EXPECT_EQ(saved_yaml(second.settings), saved_yaml(first.settings));
  EXPECT_EQ(second.plan.server.model, "a$b");
  EXPECT_EQ(second.plan.api.extra_body, R"({"seed":1,"top_k":4})");
  EXPECT_EQ(indexed_of(second.plan.data)->random->shortest, 512);
}

TEST(EndpointsConfig, RefusesByName) {
  const std::vector<std::pair<Flags, std::string>> cases{
      {{"--api-type", "videogen"}, "api_type is videogen"},
      {{"--dataset", "gpqa::llama3_8b"}, "no preset"},
      {{"--dataset", "gpqa::gptoss,generate_params.range_ratio=1"}, "does not apply to gpqa"},
      {{"--dataset", "random,generate_params.max_samples=1"}, "does not apply to random"},
      {{"--dataset", "a.jsonl", "--dataset", "b.jsonl"}, "second performance dataset"},
      {{"--dataset", "a.jsonl,sample=3"}, R"(did you mean "samples")"},
      {{"--dataset", "a.jsonl,format:.csv"}, "is not key=value"},
      {{"--dataset", "a.jsonl,generation_config_override.streaming=on"}, "unknown key"},
      {{"--load-pattern", "poisson", "--target-qps", "1"}, "must be max_throughput"},
      {{"--type", "online"}, "--load-pattern"},
      {{"--type", "online", "--load-pattern", "poisson"}, "target_qps is needed"},
      {{"--type", "online", "--load-pattern", "step"}, "does not define"},
      {{"--type", "submission"}, "benchmark_mode is needed"},
      {{"--runtime.max-duration-ms", "5s"}, "below min_duration_ms"},
      {{"--duration", "soon"}, "whole milliseconds"},
      {{"--warmup-seed", "-1"}, "whole number from 0"},
      {{"--model-params.min-new-tokens", "3"}, "openai_completions"},
      {{"--endpoints", "localhost:8000"}, "must start with http"},
      {{"--max-connections", "0"}, "-1 or at least 1"},
      {{"--concurency", "3"}, "did you mean --concurrency"}};
  for (const auto& [flags, message] : cases) EXPECT_THAT(attempt(flags).errors, HasSubstr(message));
  EXPECT_THAT(attempt({}, std::string{base} + "colour: red").errors,
              HasSubstr("run.yaml:6: error: unknown key"));
}

TEST(EndpointsConfig, SaysWhichKeysDoNothing) {
  EXPECT_EQ(attempt({}).warnings, "");
  const std::vector<std::pair<Flags, std::string>> cases{
      {{"--timeout", "5"}, "timeout has no effect"},
      {{"--dataset", "a.jsonl,samples=3"}, "samples has no effect"},
      {{"--min-output-tokens", "3"}, "osl_distribution has no effect"},
      {{"--concurrency", "3"}, "target_concurrency has no effect"},
      {{"--warmup", "--no-warmup-salt"}, "salt is off"},
      {{"--warmup-salt"}, "without --warmup"},
      {{"--workers", "3"}, "num_workers only tunes"},
      {{"--no-cpu-affinity"}, "enable_cpu_affinity only tunes"}};
  for (const auto& [flags, message] : cases) EXPECT_THAT(attempt(flags).warnings, HasSubstr(message));
}

TEST(EndpointsTemplates, LoadWithoutRemark) {
  for (const Template kind : {Template::offline, Template::online, Template::concurrency}) {
    const Loaded result = attempt({}, template_yaml(kind));
    EXPECT_EQ(result.errors + result.warnings, "") << name_of(kind);
  }
}

}  // namespace
}  // namespace inferometer::compat::endpoints
