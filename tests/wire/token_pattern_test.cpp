#include "wire/token_pattern.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <string>

#include "base/random.hpp"
#include "json/view.hpp"
#include "wire/apis.hpp"
#include "wire/decoding.hpp"
#include "wire/openai.hpp"

namespace inferometer::wire {
namespace {

// The token, the count, the total and a number that nothing reads.
constexpr auto patterned_shapes = std::to_array<std::string_view>({
    R"({{"id":"c","created":{3},"choices":[{{"index":0,"text":"{0}","finish_reason":null}}],"usage":null}})",
    R"({{"choices":[{{"text":"{0}"}}],"usage":{{"prompt_tokens":7,"total_tokens":{2},"completion_tokens":{1}}}}})",
    R"({{"choices": [{{"delta": {{"content": "{0}"}}}}], "usage": {{"completion_tokens": {1}}}}})",
    R"({{"choices":[{{"delta":{{"reasoning_content":"{0}"}}}}],"obfuscation":"x{3}"}})",
});

std::string patterned_event(std::string_view shape, std::string_view token, auto count, auto total) {
  return fmt::format(fmt::runtime(shape), token, count, total, total);
}

TEST(GapAfterAToken, EndsAtACommentButNotAtALineEnding) {
  ReplyDecoder decoder{completion_api, false};
  decoder.set_status(200);
  ASSERT_TRUE(decoder.feed("data: {\"choices\": [{\"text\": \"a\"}]}\r\n\r\n", 10ms));
  EXPECT_FALSE(decoder.take_gap());
  ASSERT_TRUE(decoder.feed(": keep-alive\n\n", 11ms));
  EXPECT_EQ(decoder.take_gap().value().length, 1ms);
}

TEST(TokenPattern, ReadsTheUsualEventsOfAStream) {
  for (const std::string_view shape : patterned_shapes) {
    std::string text;
    Earlier earlier;
    Event first{text, earlier};
    const std::string json = patterned_event(shape, " one", 9, 16);
    read_openai_event(json::View::parse(json).value_or(json::View{}), first);
    TokenPattern pattern;
    pattern.learn(json, first, text);
    Event next{text, earlier};
    ASSERT_TRUE(pattern.read(patterned_event(shape, " twö", 10, 17), next)) << shape;
    EXPECT_EQ(text, " one twö");
    EXPECT_EQ(next.has_answer, first.has_answer);
    EXPECT_EQ(next.usage.completion_tokens, first.usage.completion_tokens ? std::optional{10} : std::nullopt);
  }
}

TEST(TokenPattern, GivesWhatTheParserGivesForAnyStream) {
  constexpr auto odd_tokens =
      std::to_array<std::string_view>({"", "c", "\\n", "\\\"", "\\u00e9", "é", "\xFF", "\t", "\"",
                                       R"(a","x":"b)", "a long piece of the text"});
  constexpr auto odd_numbers =
      std::to_array<std::string_view>({"0", "03", "-1", "2.5", "1e2", "null", "", "12345678901"});
  for (Seed seed = 0; seed < 1500; ++seed) {
    Rng rng{seed};
    const auto pick = [&](const auto& list) { return std::string{list.at(rng.below(list.size()))}; };
    const auto number = [&](int usual) {
      return rng.below(40) == 0 ? pick(odd_numbers) : std::to_string(usual);
    };
    std::string shape = pick(patterned_shapes);
    std::string body;
    for (int count = 1; count <= 24; ++count) {
      if (rng.below(20) == 0) shape = pick(patterned_shapes);
      const std::string token = rng.below(15) == 0 ? pick(odd_tokens) : fmt::format(" t{}", rng.below(100));
      std::string event = patterned_event(shape, token, number(count), number(count + 7));
      if (rng.below(60) == 0) event[rng.below(event.size())] = static_cast<char>(' ' + rng.below(95));
      body += "data: " + event + "\n\n";
    }
    body += "data: [DONE]\n\n";
    ASSERT_TRUE(same_result(decode(ApiType::chat, body, 0), decode(ApiType::chat, body, 0, 200, true)))
        << body;
  }
}

}  // namespace
}  // namespace inferometer::wire
