#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/errors.hpp"
#include "wire/body_writer.hpp"
#include "wire/request_head.hpp"

namespace inferometer::wire {
namespace {

using testing::HasSubstr;
using testing::Not;

const Request hello{.prompt = "say \"hi\"", .messages = {{"system", "a"}, {"user", "b"}}, .max_tokens = 4};

TEST(Body, OfACompletionIsSpelledAsInferencePerfSpellsIt) {
  const Plan plan{.api = {.streaming = true}, .server = {.type = ServerType::generic, .model = "m"}};
  EXPECT_EQ(BodyWriter{plan}.body(hello),
            R"({"model": "m", "prompt": "say \"hi\"", "max_tokens": 4, "ignore_eos": true, "stream": true, )"
            R"("stream_options": {"include_usage": true}})");
}

TEST(Body, OfAChatHasItsMessagesAndFormat) {
  const Plan plan{.api = {.type = ApiType::chat, .response_format = R"({"type":"json_object"})"},
                  .server = {.model = "m", .ignore_eos = false}};
  EXPECT_EQ(
      BodyWriter{plan}.body(hello),
      R"({"model": "m", "messages": [{"role": "system", "content": "a"}, {"role": "user", "content": "b"}], )"
      R"("max_tokens": 4, "stream": false, "response_format": {"type": "json_object"}})");
}

TEST(Body, TakesExtraFieldsWithTheirTypesAndLosesThoseSetToNull) {
  const Plan plan{
      .api = {.streaming = true,
              .extra_body = R"({"ignore_eos": null, "max_tokens": null, "max_completion_tokens": 9,
                              "stream_options": {"continuous_usage_stats": true}, "schema": {"default": null}})"},
      .server = {.model = "m"}};
  const BodyWriter writer{plan};
  EXPECT_EQ(writer.body(hello),
            R"({"model": "m", "prompt": "say \"hi\"", "stream": true, )"
            R"("stream_options": {"include_usage": true, "continuous_usage_stats": true}, )"
            R"("max_completion_tokens": 9, "schema": {"default": null}})");
  EXPECT_EQ(writer.max_tokens(hello), 9);
}

TEST(Head, CarriesTheKeyUnlessTheUserSetsThatHeader) {
  Plan plan{.server = {.api_key = "k"}};
  const auto frame = [&] { return RequestFramer{"h:1", "/v1/x", request_headers(plan)}.frame("{}"); };
  EXPECT_THAT(frame(), testing::StartsWith("POST /v1/x HTTP/1.1\r\nHost: h:1\r\n"));
  EXPECT_THAT(frame(), testing::EndsWith("Authorization: Bearer k\r\nContent-Length: 2\r\n\r\n{}"));

  plan.api.headers = {{"authorization", "Token t"}, {"host", "gateway"}};
  EXPECT_THAT(frame(), HasSubstr("\r\nauthorization: Token t\r\nhost: gateway\r\n"));
  EXPECT_THAT(frame(), Not(testing::AnyOf(HasSubstr("Bearer"), HasSubstr("h:1"))));
}

TEST(Head, RefusesHeadersThatWouldBreakTheFraming) {
  for (const Header& header : {Header{"A", "b\r\nC: d"}, Header{"content-length", "1"}}) {
    EXPECT_THAT(error_from([&] { return RequestFramer{"h", "/", std::vector{header}}; }),
                HasSubstr("the header"));
  }
}

}  // namespace
}  // namespace inferometer::wire
