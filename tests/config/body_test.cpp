#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "config/loading.hpp"

namespace inferometer::config {
namespace {

using testing::HasSubstr;

TEST(BodySettings, ThatWouldMakeTheFiguresWrongAreRefused) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"api: {extra_body: {n: 2}}", "api.extra_body.n must be 1"},
      {"api: {extra_body: {best_of: 4}}", "best_of must be 1"},
      {"api: {extra_body: {echo: true}}", "prompt counted as output"},
      {"api: {extra_body: {model: x}}", "server.model_name"},
      {"api: {extra_body: {prompt: x}}", "set it through data"},
      {"api: {type: chat, extra_body: {messages: null}}", "set it through data"},
      {"api: {extra_body: {stream: true}}", "api.streaming"},
      {"api: {extra_body: {max_tokens: '9'}}", "must be a whole number"},
      {"api: {extra_body: {max_completion_tokens: 9}}", "is not an output limit"},
      {"api: {type: chat, extra_body: {max_tokens: 9, max_completion_tokens: 9}}", "are the same limit"},
      {"api: {type: sglang_generate, extra_body: {sampling_params: {n: 2}}}", "n must be 1"},
      {"api: {type: sglang_generate, extra_body: {max_new_tokens: 9}}", "from sampling_params"},
      {"{api: {type: sglang_generate}, server: {type: tgi}}", "needs server.type sglang"},
      {"api: {type: embeddings, streaming: true}", "does not apply to embeddings"},
      {"api: {type: anthropic_messages, response_format: {type: json_object}}", "must be json_schema"},
      {"api: {stream: true}", R"(did you mean "streaming"?)"},
      {"api: {type: chat}\nserver: {base_url: 'http://h/v1/messages'}",
       "route of the anthropic_messages API"}};
  for (const auto& [yaml, problem] : cases)
    EXPECT_THAT(load_over_minimal(yaml).errors, HasSubstr(problem)) << yaml;
}

TEST(BodySettings, ThatOverrideOthersOrHaveNoEffectAreWarnedOf) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"api: {extra_body: {max_tokens: 9}}", "overrides the data's output lengths"},
      {"api: {extra_body: {max_tokens: null}}", "removes the output limit"},
      {"server: {type: ollama, ignore_eos: true}", "server.ignore_eos has no effect"},
      {"{api: {type: embeddings}, data: {output_distribution: {mean: 20}}}", "no effect on embeddings"},
      {"{api: {type: embeddings}, data: {type: shared_prefix, shared_prefix: {output_len: 5}}}",
       "no effect on embeddings"}};
  for (const auto& [yaml, problem] : cases) {
    const Loaded loaded = load_over_minimal(yaml);
    EXPECT_EQ(loaded.errors, "") << yaml;
    EXPECT_THAT(loaded.warnings, HasSubstr(problem)) << yaml;
  }
}

TEST(BodySettings, ThatAreSoundLoadQuietlyAlsoOnceSaved) {
  for (const char* yaml :
       {"api: {extra_body: {n: 1, model: null, min_tokens: 5}}", "server: {type: openai}",
        "api: {type: sglang_generate}", "api: {type: responses}",
        "{api: {type: embeddings}, data: {type: random, input_distribution: {mean: 20}}}",
        "{api: {type: embeddings}, data: {mix: [{label: a, type: shared_prefix, shared_prefix: {}}]}}"}) {
    const Loaded first = load_over_minimal(yaml);
    const Loaded second = load_file(first.saved);
    EXPECT_EQ(first.errors + first.warnings + second.errors + second.warnings, "") << yaml;
    EXPECT_EQ(second.saved, first.saved);
  }
  EXPECT_EQ(load_over_minimal("api: {type: sglang_generate}").plan.server.type, ServerType::sglang);
}

}  // namespace
}  // namespace inferometer::config
