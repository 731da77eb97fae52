#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "wire/streams.hpp"

namespace inferometer::wire {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using enum ApiType;

std::string block_delta(const std::string& members) {
  return typed("content_block_delta", R"("delta": {)" + members + '}');
}

const std::string message_start =
    typed("message_start", R"("message": {"usage": {"input_tokens": 5, "cache_read_input_tokens": 20, )"
                           R"("cache_creation_input_tokens": 100, "output_tokens": 1}})");

TEST(Anthropic, OnlyOutputIsTimedAndInputIsTheSumOfThree) {
  const Reply reply = timed(
      {{1ms, message_start + typed("ping") +
                 typed("content_block_start", R"("content_block": {"type": "thinking", "thinking": ""})")},
       {2ms, block_delta(R"("type": "thinking_delta", "thinking": "r")")},
       {3ms, block_delta(R"("type": "signature_delta", "signature": "abc")") + typed("content_block_stop") +
                 typed("new_kind")},
       {4ms, block_delta(R"("type": "text_delta", "text": "a")")},
       {5ms,
        typed("content_block_start", R"("content_block": {"type": "tool_use", "name": "f", "input": {}})")},
       {6ms, block_delta(R"("type": "input_json_delta", "partial_json": "{}")")},
       {7ms,
        typed("message_delta", R"("delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 9})") +
            typed("message_stop")}},
      anthropic_messages);
  EXPECT_EQ(error_of(reply), "none");
  EXPECT_EQ(reply.text, "raf{}");
  EXPECT_THAT(reply.chunks, ElementsAre(Chunk{2ms}, Chunk{4ms}, Chunk{5ms}, Chunk{6ms}));
  EXPECT_EQ(reply.first_answer, 4ms);
  EXPECT_EQ(reply.usage, (Usage{.prompt_tokens = 125, .completion_tokens = 9, .cached_tokens = 20}));
  EXPECT_EQ(reply.finish_reason, "tool_calls");
}

TEST(Anthropic, LaterUsageReplacesEarlierUsage) {
  const Reply reply = decoded(
      anthropic_messages,
      message_start + typed("message_delta", R"("usage": {"output_tokens": 3})") +
          typed("message_delta",
                R"("delta": {"stop_reason": "end_turn"}, "usage": {"input_tokens": 7, "output_tokens": 4})"));
  EXPECT_EQ(reply.usage, (Usage{.prompt_tokens = 127, .completion_tokens = 4, .cached_tokens = 20}));
  EXPECT_EQ(reply.finish_reason, "stop");
}

TEST(Anthropic, AStreamWithoutItsEndFailsAndHasNoCountOfOutput) {
  const Reply reply = decoded(anthropic_messages, message_start + block_delta(R"("text": "a")"));
  EXPECT_THAT(error_of(reply), StartsWith("ClientPayloadError"));
  EXPECT_FALSE(reply.usage.completion_tokens);
}

TEST(Anthropic, AWholeReplyHasEveryKindOfBlock) {
  const Reply reply =
      decoded(anthropic_messages, R"({"type": "message", "stop_reason": "max_tokens", "content": [
      {"type": "thinking", "thinking": "r"}, {"type": "text", "text": "a"}, {"type": "tool_use", "name": "f", "input": {"x": 1}}],
      "usage": {"input_tokens": 5, "output_tokens": 9}})");
  EXPECT_EQ(reply.text, R"(raf{"x":1})");
  EXPECT_EQ(reply.usage, (Usage{.prompt_tokens = 5, .completion_tokens = 9}));
  EXPECT_EQ(reply.finish_reason, "length");
}

const std::string created =
    typed("response.created", R"("response": {"status": "in_progress", "error": null, "usage": null})");

TEST(Responses, OnlyDeltasOfOutputAreTimed) {
  const Reply reply = timed(
      {{1ms, created + typed("response.in_progress") + typed("response.output_item.added") +
                 typed("response.content_part.added")},
       {2ms, typed("response.reasoning_text.delta", R"("delta": "r")")},
       {3ms, typed("response.audio.delta", R"("delta": "UklGRg==")")},
       {4ms, typed("response.output_text.delta", R"("delta": "a")")},
       {5ms, typed("response.output_text.done", R"("text": "a")")},
       {6ms, typed("response.function_call_arguments.delta", R"("delta": "{}")")},
       {7ms,
        typed(
            "response.completed",
            R"("response": {"status": "completed", "output": [{"call_id": "c", "arguments": "{}"}], )"
            R"("usage": {"input_tokens": 5, "output_tokens": 9, "input_tokens_details": {"cached_tokens": 2}, )"
            R"("output_tokens_details": {"reasoning_tokens": 1}}})")}},
      responses);
  EXPECT_EQ(error_of(reply), "none");
  EXPECT_EQ(reply.text, "ra{}");
  EXPECT_THAT(reply.chunks, ElementsAre(Chunk{2ms}, Chunk{4ms}, Chunk{6ms}));
  EXPECT_EQ(reply.first_answer, 4ms);
  EXPECT_EQ(reply.usage, (Usage{5, 9, 2, 1}));
  EXPECT_EQ(reply.finish_reason, "tool_calls");
}

TEST(Responses, ReachingTheLimitIsASuccess) {
  const std::string response =
      R"({"status": "incomplete", "error": null, "incomplete_details": {"reason": "max_output_tokens"}, )"
      R"("output": [{"type": "reasoning", "summary": [{"text": "r"}]}, {"type": "message", "content": [{"text": "a"}]}]})";
  for (const std::string& body : {response, typed("response.incomplete", R"("response": )" + response)}) {
    const Reply reply = decoded(responses, body);
    EXPECT_EQ(error_of(reply), "none");
    EXPECT_EQ(reply.finish_reason, "length");
  }
  EXPECT_EQ(decoded(responses, response).text, "ra");
}

TEST(Responses, ThatFailOrDoNotFinishAreFailures) {
  const std::string failed =
      typed("response.failed", R"("response": {"instructions": ")" + std::string(9000, 'x') +
                                   R"(", "error": {"message": "why"}})");
  EXPECT_EQ(error_of(decoded(responses, created + failed + done)), R"(ServerError: {"message":"why"})");
  EXPECT_THAT(error_of(decoded(responses, created)), StartsWith("ClientPayloadError"));
  EXPECT_THAT(error_of(decoded(responses, R"({"status": "queued", "output": []})")),
              AllOf(StartsWith("ServerError"), HasSubstr("queued")));
}

std::string generated(const std::string& text, const std::string& ids, int total,
                      const std::string& finish = "null") {
  return event(R"({"text": ")" + text + R"(", "output_ids": [)" + ids +
               R"(], "meta_info": {"prompt_tokens": 5, "cached_tokens": 2, "completion_tokens": )" +
               std::to_string(total) + R"(, "finish_reason": )" + finish + "}}");
}

TEST(Sglang, CumulativeAndIncrementalStreamsReadAlike) {
  const std::string length = R"({"type": "length", "length": 4})";
  for (const std::string& body :
       {generated("a", "1", 1) + generated("aa", "1, 1", 2) + generated("aabc", "1, 1, 2, 3", 4, length),
        generated("a", "1", 1) + generated("aa", "1", 2) + generated("aabc", "2, 3", 4, length),
        generated("a", "1", 1) + generated("a", "1", 2) + generated("bc", "2, 3", 4, length)}) {
    SCOPED_TRACE(body);
    const Reply reply = decoded(sglang_generate, body + done);
    EXPECT_EQ(reply.text, "aabc");
    EXPECT_THAT(chunk_tokens(reply), ElementsAre(1, 1, 2));
    EXPECT_EQ(reply.usage, (Usage{.prompt_tokens = 5, .completion_tokens = 4, .cached_tokens = 2}));
    EXPECT_EQ(reply.finish_reason, "length");
  }
}

TEST(Sglang, ATextThatLosesItsStopWordIsNotAddedTwice) {
  const std::string body =
      generated("a", "1", 1) + generated("ab", "2", 2) + generated("ab<", "3", 3) + generated("ab", "4", 4);
  EXPECT_EQ(decoded(sglang_generate, body + done).text, "ab<");
}

TEST(Sglang, ATokenWithoutTextIsAChunkButARepeatedEventIsNot) {
  const Reply reply = timed({{1ms, generated("", "1", 1)},
                             {2ms, generated("é", "1, 2", 2)},
                             {3ms, generated("é", "1, 2", 2, R"({"type": "stop"})")}},
                            sglang_generate);
  EXPECT_THAT(reply.chunks, ElementsAre(Chunk{1ms}, Chunk{2ms}));
  EXPECT_EQ(reply.text, "é");
}

TEST(Sglang, AnAbortFailsWithItsMessage) {
  EXPECT_THAT(error_of(decoded(sglang_generate,
                               generated("a", "1", 1, R"({"type": "abort", "message": "why"})") + done)),
              AllOf(StartsWith("ServerError"), HasSubstr("why")));
}

TEST(Embeddings, CountTheirInputAlone) {
  const Reply reply = decoded(
      embeddings,
      R"({"data": [{"embedding": [0.5, NaN]}], "usage": {"prompt_tokens": 5, "completion_tokens": 0}})");
  EXPECT_EQ(error_of(reply), "none");
  EXPECT_FALSE(reply.generated);
  EXPECT_EQ(reply.usage, Usage{.prompt_tokens = 5});
  EXPECT_THAT(error_of(decoded(embeddings, R"({"data": [], "usage": {"prompt_tokens": 5}})")),
              StartsWith("ContentTypeError"));
}

TEST(EachApi, RefusesAnotherApisReply) {
  for (const ApiType api : {anthropic_messages, responses, embeddings, sglang_generate}) {
    EXPECT_THAT(error_of(decoded(api, text("a") + finish_with("stop") + done)),
                HasSubstr("no reply of " + std::string{traits_of(api).route}));
  }
}

}  // namespace
}  // namespace inferometer::wire
