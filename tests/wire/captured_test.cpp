// Replies captured from llama.cpp (build 9222) serving SmolLM2-135M-Instruct.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <filesystem>

#include "base/file.hpp"
#include "wire/streams.hpp"

namespace inferometer::wire {
namespace {

std::string content_of(const std::filesystem::path& path) { return read_file(path, 1'000'000); }
std::string captured(const std::string& name) {
  return content_of("tests/fixtures/streams/llamacpp_" + name);
}

TEST(Captured, StreamsGiveLlamaCppsOwnCounts) {
  struct Case {
    ApiType api;
    std::string text, finish_reason;
    Usage usage;
  };
  const std::string answer = "The capital of France is Paris";
  for (const Case& expected : {Case{ApiType::completion, " Paris. Paris is the largest", "length", {5, 6, 0}},
                               Case{ApiType::chat, answer, "length", {37, 6, 0}},
                               Case{ApiType::anthropic_messages, answer, "length", {37, 6, 36}},
                               Case{ApiType::responses, answer, "stop", {37, 6, 36}}}) {
    SCOPED_TRACE(name_of(expected.api));
    const Reply reply = decoded(expected.api, captured(std::string{name_of(expected.api)} + ".sse"));
    EXPECT_EQ(error_of(reply), "none");
    EXPECT_EQ(reply.text, expected.text);
    EXPECT_EQ(reply.chunks.size(), 6);
    EXPECT_EQ(reply.usage, expected.usage);
    EXPECT_EQ(reply.finish_reason, expected.finish_reason);
  }
}

TEST(Captured, AnEmbeddingAndARefusalAreToldApart) {
  const Reply reply = decoded(ApiType::embeddings, captured("embeddings.json"));
  EXPECT_EQ(error_of(reply), "none");
  EXPECT_EQ(reply.usage, Usage{.prompt_tokens = 5});
  EXPECT_THAT(error_of(chat_reply(captured("too_long.json"))),
              testing::HasSubstr("ServerError: {\"error\":{\"code\":400"));
}

TEST(Captured, AStreamCutBeforeItsLastTokenIsNeverASuccess) {
  for (const ApiType api :
       {ApiType::completion, ApiType::chat, ApiType::anthropic_messages, ApiType::responses}) {
    const std::string body = captured(std::string{name_of(api)} + ".sse");
    for (std::size_t size = 0; size < body.size(); ++size) {
      const Reply reply = decode(api, body.substr(0, size), 0);
      ASSERT_TRUE(reply.error || reply.chunks.size() == 6) << name_of(api) << " cut at " << size;
    }
  }
}

std::string damaged(std::string body, Rng& rng) {
  constexpr std::array insertions{"\n",
                                  "\r",
                                  "\r\n",
                                  "\n\n",
                                  ": hello\n",
                                  "data:",
                                  "event: error\n",
                                  "\xE4\xB8",
                                  "\"",
                                  "data: [DONE]\n\n"};
  const std::string line_end = insertions.at(rng.below(3));
  for (std::size_t at = body.find('\n'); at != std::string::npos;
       at = body.find('\n', at + line_end.size())) {
    body.replace(at, 1, line_end);
  }
  for (std::uint64_t edits = rng.below(3); edits > 0; --edits) {
    const std::size_t at = rng.below(body.size() + 1);
    const std::size_t removed = rng.below(4) == 0 ? rng.below(400) : 0;
    body.replace(at, removed, insertions.at(rng.below(insertions.size())));
  }
  return body;
}

TEST(Splitting, NeverChangesAReplyWhateverItsFramingOrDamage) {
  int successes = 0;
  int failures = 0;
  for (const char* folder : {"tests/fixtures/streams", "tests/fixtures/fuzz/reply"}) {
    for (const auto& file : std::filesystem::directory_iterator{folder}) {
      const std::string sound = content_of(file.path());
      for (Seed seed = 1; seed <= 100; ++seed) {
        Rng rng{seed};
        const std::string body = damaged(sound, rng);
        ASSERT_TRUE(splits_alike(body, seed)) << file.path() << ", seed " << seed;
        ++(decode(ApiType::chat, body, 0).error ? failures : successes);
      }
    }
  }
  EXPECT_GT(successes, 50);
  EXPECT_GT(failures, 50);
}

}  // namespace
}  // namespace inferometer::wire
