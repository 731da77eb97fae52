#include "sim/server/job.hpp"

#include <gmock/gmock.h>

#include <array>

#include "base/file.hpp"
#include "sim/server/content.hpp"
#include "sim/server/token_log.hpp"
#include "support/errors.hpp"
#include "tokenizer/builtin.hpp"

namespace inferometer::sim {
namespace {

using testing::HasSubstr;

Verdict verdict_on(Api api, const std::string& fields) {
  const Settings settings{
      .model_names = {"m", "alias"}, .tokenizer = tokenizer::builtin(), .max_model_len = 100};
  return prepare_job(settings, api, "{" + fields + "}");
}

TEST(Job, CountsThePromptAndTakesTheLimit) {
  struct Case {
    Api api;
    std::string fields;
    std::int64_t prompt, output;
  };
  const std::vector<Case> cases{
      {Api::completions, R"("prompt":"one two three")", 3, 16},
      {Api::completions, R"("prompt":["one two"],"max_tokens":98,"model":"alias")", 2, 98},
      {Api::completions, R"("prompt":[5,6,7,8],"max_tokens":2.0)", 4, 2},
      {Api::completions, R"("prompt":[[5,6]],"max_tokens":1,"max_tokens":3)", 2, 3},
      {Api::completions, R"("prompt":"a","n":1,"echo":false,"logprobs":null,"stop":["\n"],"novel":{})", 1,
       16},
      {Api::chat, R"("messages":[{"role":"user","content":"a b"},{"role":"assistant","content":null}])", 2,
       98},
      {Api::chat, R"("messages":[{"role":"user","content":"a"}],"max_tokens":9,"max_completion_tokens":4)", 1,
       4},
      {Api::chat,
       R"("messages":[{"role":"u","content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}])", 3,
       97},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.fields);
    const Job job = std::get<Job>(verdict_on(c.api, c.fields + R"(,"ignore_eos":true)"));
    EXPECT_EQ(job.prompt_tokens, c.prompt);
    EXPECT_EQ(job.output_tokens, c.output);
    EXPECT_EQ(job.choices[0].finish_reason, "length");
  }
}

TEST(Job, ARefusalNamesItsField) {
  struct Case {
    std::string fields, param, message;
    Api api = Api::completions;
    int status = 400;
  };
  const std::vector<Case> cases{
      {R"("prompt":)", "", "not valid JSON"},
      {R"("prompt":)" + std::string(5000, '[') + std::string(5000, ']'), "", "too deep"},
      {"", "prompt", "is required"},
      {R"("prompt":"")", "prompt", "cannot be empty"},
      {R"("prompt":["a",""])", "prompt", "cannot be empty"},
      {R"("text":["a","b"])", "text", "several prompts", Api::sglang},
      {R"("text":"a","sampling_params":{"ebnf":"a+","max_new_tokens":9})", "sampling_params.ebnf",
       "line 1, column 2", Api::sglang},
      {R"("messages":[{"role":"user","content":"a"}])", "max_tokens", "is required", Api::messages},
      {R"("input":"a","n":2)", "n", "1 on this route", Api::responses},
      {R"("input":"a","text":{"format":{"type":"xml"}})", "text", "does not support", Api::responses},
      {R"("input":[{"type":"item_reference"}])", "input", "item_reference", Api::responses},
      {R"("input":"a","dimensions":20000)", "dimensions", "at most 16384", Api::embeddings},
      {R"("prompt":[1,-2])", "prompt", "token ids"},
      {R"("prompt":[4294967297])", "prompt", "token ids"},
      {R"("prompt":[999999])", "prompt", "out of vocabulary"},
      {R"("prompt":"a","model":"other")", "model", "`other` does not exist", Api::completions, 404},
      {R"("prompt":["a","b"],"n":1025)", "n", "more than 2048 choices"},
      {R"("prompt":"a","logprobs":0)", "logprobs", "does not support"},
      {R"("prompt":"a","stop":"the")", "stop", "does not support"},
      {R"("prompt":"a","response_format":{"type":"structural_tag"})", "response_format", "does not support"},
      {R"("prompt":"a","max_tokens":0)", "max_tokens", "at least 1"},
      {R"("prompt":"a","max_tokens":1e300)", "max_tokens", "whole number"},
      {R"("prompt":"a","min_tokens":17)", "min_tokens", "limit of 16"},
      {R"("prompt":"a","stream":"yes")", "stream", "true or false"},
      {R"("prompt":"a","stream_options":{"include_usage":true})", "stream_options", "needs `stream`"},
      {R"("prompt":"a b","max_tokens":99)", "prompt",
       "maximum context length is 100 tokens. However, you requested 101 tokens (2 in the messages, 99 in "
       "the"},
      {R"("messages":[])", "messages", "cannot be empty", Api::chat},
      {R"("messages":[{"content":"a"}])", "role", "is required", Api::chat},
      {R"("messages":[{"role":"user","content":[{"type":"image_url"}]}])", "image_url", "is required",
       Api::chat},
      {R"("messages":[{"role":"user","content":[{"type":"input_text"}]}])", "content", "input_text",
       Api::chat},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.fields.substr(0, 100));
    const Refusal refusal = std::get<Refusal>(verdict_on(c.api, c.fields));
    EXPECT_EQ(refusal.status, c.status);
    EXPECT_EQ(refusal.param, c.param);
    EXPECT_THAT(refusal.what(), HasSubstr(c.message));
  }
}

TEST(Job, WithoutIgnoreEosAReplyStopsBetweenItsLimits) {
  int stopped = 0;
  for (int seed = 0; seed < 100; ++seed) {
    const Job job = std::get<Job>(verdict_on(
        Api::completions, R"("prompt":"a","min_tokens":20,"max_tokens":50,"seed":)" + std::to_string(seed)));
    EXPECT_GE(job.output_tokens, 20);
    EXPECT_LE(job.output_tokens, 50);
    EXPECT_EQ(job.choices[0].finish_reason, job.output_tokens == 50 ? "length" : "stop");
    stopped += job.output_tokens < 50 ? 1 : 0;
  }
  EXPECT_NEAR(stopped, 85, 12);
}

TEST(Content, LengthsFallInSixBands) {
  constexpr std::array<std::int64_t, 6> band_ends{20, 40, 60, 979, 999, 1000};
  constexpr std::array<int, 6> expected{2000, 3000, 2000, 500, 1000, 1500};
  std::array<int, 6> counts{};
  for (Seed seed = 0; seed < 10'000; ++seed) {
    ++counts.at(std::ranges::lower_bound(band_ends, draw_length_up_to(1000, Rng{seed})) - band_ends.begin());
    const auto limit = static_cast<std::int64_t>(1 + seed % 130);
    ASSERT_THAT(draw_length_up_to(limit, Rng{seed}), testing::AllOf(testing::Ge(1), testing::Le(limit)));
  }
  for (std::size_t band = 0; band < counts.size(); ++band) EXPECT_NEAR(counts[band], expected[band], 150);
}

TEST(Content, ATokenizerThatAddsASpaceGetsRepliesThatStartWithoutOne) {
  const Tokenizer tokenizer = Tokenizer::from_json(R"({
    "normalizer": {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"},
                   {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
    "decoder": {"type": "Sequence", "decoders": [{"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
                {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0}]},
    "model": {"type": "BPE", "vocab": {"▁": 0, "a": 1, "▁a": 2}, "merges": ["▁ a"]}})");
  const WordPool words{tokenizer};
  Rng rng{1};
  EXPECT_EQ(words.draw(rng).text, " a");
  EXPECT_TRUE(words.drops_first_space());
}

TEST(Content, WordsThatMergeWhenJoinedAreRefused) {
  const Tokenizer tokenizer = Tokenizer::from_json(R"({"decoder": {"type": "Fuse"},
                               "model": {"type": "BPE", "vocab": {"a": 0, "aa": 1}, "merges": ["a a"]}})");
  EXPECT_THAT(error_from([&] { return WordPool{tokenizer}; }), HasSubstr("exact length"));
}

TEST(TokenLog, LinesKeepVersionOne) {
  // "123456789" is the standard check input of CRC-32, and gives 0xCBF43926.
  const auto body = std::make_shared<const std::string>("123456789");
  std::string lines;
  append_log_line(lines, {.id = "cmpl-1",
                          .request_id = "a\"b",
                          .body = body,
                          .status = 200,
                          .fault = "crlf",
                          .prompt_tokens = 7,
                          .arrival = Instant{10ns},
                          .admitted = Instant{20ns},
                          .first_token_due = Instant{30ns},
                          .writes = {{Instant{31ns}, 1}, {Instant{55ns}, 2}}});
  append_log_line(
      lines,
      {.id = "cmpl-2", .body = body, .aborted = true, .ending = Ending::abandoned, .arrival = Instant{60ns}});
  EXPECT_EQ(lines, read_file("tests/fixtures/sim/token_log_v1.jsonl", 4096));
}

}  // namespace
}  // namespace inferometer::sim
