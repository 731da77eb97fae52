#include <gmock/gmock.h>

#include <initializer_list>
#include <string>

#include "wire/decoding.hpp"

namespace inferometer::wire {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string event(const std::string& json) { return "data: " + json + "\n\n"; }

std::string delta(const std::string& members, const std::string& beside = "") {
  return event(R"({"choices": [{"delta": {)" + members + "}}]" + beside + "}");
}

std::string finish_event(const std::string& reason) {
  return event(R"({"choices": [{"delta": {}, "finish_reason": ")" + reason + "\"}]}");
}

std::string usage_event(const std::string& members) {
  return event(R"({"choices": [], "usage": {)" + members + "}}");
}

const std::string role = delta(R"("role": "assistant", "content": "")");
const std::string word = delta(R"("content": " the")");
const std::string done = event("[DONE]");

// The events come 20 ms apart.
Reply chat_of(std::initializer_list<std::string> events, Allowance allowance = {.tokens = 100}) {
  ReplyDecoder decoder{api_for(ApiType::chat), false, allowance};
  Duration at{};
  for (const std::string& one : events) {
    at += 20ms;
    if (!decoder.feed(one, at)) return decoder.cut_short(std::nullopt);
  }
  return decoder.finish();
}

std::string failure_of(const Reply& reply) {
  return reply.error ? reply.error->type + ": " + reply.error->message : "";
}

TEST(BrokenStream, FailsHoweverTheServerSaysSo) {
  for (const std::string& fault : std::initializer_list<std::string>{
           "event: error\n: worker lost\n\n", "event: error\ndata:\n: worker lost\n\n",
           "event: modelStreamErrorException\ndata: worker lost\n\n", event(R"({"detail": "worker lost"})"),
           event(R"({"code": 503, "message": "worker lost"})"), event(R"({"errors": ["worker lost"]})"),
           event(R"({"error_message": "worker lost"})"),
           event(R"({"type": "server_error", "text": "worker lost"})"),
           event(R"({"choices": [{"delta": {}, "error": {"message": "worker lost"}}]})"),
           finish_event("worker lost")}) {
    const std::string failure = failure_of(chat_of({role, word, fault, done}));
    EXPECT_THAT(failure, testing::AllOf(HasSubstr("ServerError"), HasSubstr("worker lost"))) << fault;
    EXPECT_TRUE(splits_alike((role + word).append(fault).append(done), 3)) << fault;
  }
  EXPECT_THAT(failure_of(chat_of({word, finish_event("stop"), "event: error"})), HasSubstr("no cause"));
}

TEST(BrokenStream, IsNotMendedByAGatewaysDoneOrStop) {
  const auto ending = [](const std::string& members) {
    return event(R"({"choices": [{"delta": {}, )" + members + "}]}");
  };
  for (const std::string& fault : std::initializer_list<std::string>{
           "{\"error\": \"lost\"}\n\n", "upstream timed out\n\n",
           event(R"({"message": "Internal server error"})"), ending(R"("finish_reason": {"type": "abort"})"),
           ending(R"("finish_reason": 3)"),
           ending(R"("finish_reason": "stop", "native_finish_reason": "MALFORMED_FUNCTION_CALL")")}) {
    EXPECT_THAT(failure_of(chat_of({word, fault, done})), HasSubstr("ServerError")) << fault;
  }
  EXPECT_EQ(
      failure_of(chat_of({word, ending(R"("finish_reason": "stop", "native_finish_reason": "end_turn")")})),
      "");
  const std::string text = event(R"({"type": "response.output_text.delta", "delta": "a"})");
  for (const std::string& last : {std::string{}, event(R"({"type": "response.cancelled"})")})
    EXPECT_THAT(failure_of(decode(ApiType::responses, (text + last).append(done), 0)),
                HasSubstr("before its last event"));
}

TEST(BrokenStream, IsNotOneWithPingsOrAKnownEnding) {
  for (const char* reason : {"stop", "STOP", "eos_token", "MAX_TOKENS", "content_filter", "null"}) {
    const Reply reply = chat_of(
        {": hello\n\n", "event: ping\n\n", word, event(R"({"status": 200})"), finish_event(reason), done});
    EXPECT_EQ(failure_of(reply), "") << reason;
  }
}

TEST(EmptyStream, FailsUnlessTheServerSaysThatItFinished) {
  EXPECT_THAT(failure_of(chat_of({role, done})), HasSubstr("no output"));
  EXPECT_THAT(failure_of(chat_of({role, usage_event(R"("completion_tokens": 0)"), done})),
              HasSubstr("no output"));
  EXPECT_THAT(failure_of(chat_of({R"({"choices": [{"message": {"content": null}}]})"})),
              HasSubstr("no output"));
  EXPECT_EQ(failure_of(chat_of({role, finish_event("length"), done})), "");
}

TEST(Reasoning, IsReadOnceUnderAnyName) {
  for (const char* members :
       {R"("reasoning_details": [{"type": "reasoning.text", "text": "hm", "format": "x"}])",
        R"("reasoning_details": [{"type": "reasoning.summary", "summary": "hm"}])",
        R"("reasoning": "hm", "reasoning_details": [{"text": "hm"}])",
        R"("reasoning": null, "reasoning_content": "hm")",
        R"("reasoning_opaque": "AAAA", "reasoning_text": "hm")",
        R"("thinking_blocks": [{"type": "thinking", "thinking": "hm", "signature": "AAAA"}])",
        R"("content": [{"type": "reasoning", "summary": [{"text": "hm"}]}])",
        R"("content": [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}])",
        R"("thinking": "hm", "content": [{"type": "reasoning", "text": "hm"}])"}) {
    const Reply reply = chat_of({delta(members), word, done});
    EXPECT_EQ(std::tuple(reply.thoughts(), reply.answer(), reply.first_answer),
              std::tuple("hm", " the", 40ms))
        << members;
  }
  const Reply encrypted = chat_of(
      {delta(R"("reasoning_details": [{"type": "reasoning.encrypted", "data": "AAAA"}])"), word, done});
  EXPECT_EQ(std::tuple(encrypted.text, encrypted.hides_reasoning), std::tuple(" the", true));
}

Usage usage_from(const std::string& members) {
  return chat_of({word, word, usage_event(members), done}).usage;
}

TEST(Usage, HoldsTheReasoningWhereverItIsCounted) {
  for (
      const char* members :
      {R"("completion_tokens": 21, "total_tokens": 53, "completion_tokens_details": {"reasoning_tokens": 16})",
       R"("completion_tokens": 5, "total_tokens": 53, "completion_tokens_details": {"reasoning_tokens": 16})",
       R"("completion_tokens": 5, "reasoning_tokens": 16)", R"("completion_tokens": 5, "total_tokens": 53)",
       R"("output_tokens": 21, "output_tokens_details": {"thinking_tokens": 16})"}) {
    EXPECT_EQ(usage_from(R"("prompt_tokens": 32, )" + std::string{members}), (Usage{32, 21, {}, 16}))
        << members;
  }
}

TEST(Usage, HoldsTheCachedTokensWhereverTheyAreCounted) {
  for (
      const char* members :
      {R"("prompt_tokens": 32, "cached_tokens": 24, "prompt_tokens_details": {"cached_tokens": 0})",
       R"("prompt_tokens": 32, "prompt_cache_hit_tokens": 24, "prompt_cache_miss_tokens": 8)",
       R"("prompt_tokens": 32, "num_cached_tokens": 24, "uncached_tokens": 30)",
       R"("prompt_tokens": 5, "cache_read_input_tokens": 24, "cache_creation_input_tokens": 3, "total_tokens": 34)"}) {
    EXPECT_EQ(usage_from(R"("completion_tokens": 2, )" + std::string{members}), (Usage{32, 2, 24}))
        << members;
  }
  const std::string in_choice = event(R"({"choices": [{"delta": {}, "usage": {"completion_tokens": 7}}]})");
  EXPECT_EQ(chat_of({word, in_choice, done}).usage.completion_tokens, 7);
}

TEST(Usage, ThatDoesNotAddUpIsKeptOnlyAsFarAsTheStreamBearsItOut) {
  EXPECT_EQ(usage_from(R"("prompt_tokens": 32, "completion_tokens": 50, "total_tokens": 40)"), Usage{});
  EXPECT_EQ(usage_from(R"("prompt_tokens": 32, "completion_tokens": 2, "total_tokens": 9000)"),
            (Usage{{}, 2}));
  EXPECT_EQ(usage_from(R"("prompt_tokens": 32, "completion_tokens": 5, "total_tokens": 0)"), (Usage{32, 5}));
}

TEST(RepeatedReply, CountsOnce) {
  const std::string whole = R"({"content": " the the the the"}, "finish_reason": "stop"}]})";
  for (const char* key : {"message", "delta"}) {
    const std::string last = event(R"({"choices": [{")" + std::string{key} + "\": " + whole);
    const Reply reply = chat_of({word, word, word, word, last});
    EXPECT_EQ(std::tuple(reply.text, reply.chunks.size()), std::tuple(" the the the the", 4)) << key;
    EXPECT_EQ(chat_of({role, last}).text, " the the the the") << key;
  }
}

TEST(RepeatedReply, CountsOnceWithItsReasoningOrBeforeTheFinish) {
  const std::string thought = delta(R"("reasoning": " hmm")");
  const std::string both = delta(R"("reasoning": " hmm hmm hmm hmm", "content": " the the the the")");
  const Reply reply =
      chat_of({thought, thought, thought, thought, word, word, word, word, both, finish_event("stop")});
  EXPECT_EQ(std::tuple(reply.thoughts(), reply.answer(), reply.chunks.size()),
            std::tuple(" hmm hmm hmm hmm", " the the the the", 8));
}

TEST(RepeatedReply, CountsOnceWhereEveryChunkHoldsAllSoFar) {
  const auto text = [](const std::string& so_far) { return delta(R"("content": ")" + so_far + '"'); };
  const Reply reply = chat_of({text("a"), text("a b"), text("a b c"), text("a b c d"), done});
  EXPECT_EQ(reply.text, "a b c d");
  EXPECT_THAT(reply.chunk_ends, ElementsAre(1, 3, 5, 7));
  EXPECT_EQ(chat_of({text("a"), text("a"), text("a"), text("aa"), done}).text, "aaaaa");
}

TEST(Usage, IsNotErasedByLaterZeros) {
  const Reply reply =
      chat_of({word, usage_event(R"("prompt_tokens": 32, "completion_tokens": 5)"),
               usage_event(R"("prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0)"), done});
  EXPECT_EQ(reply.usage, (Usage{32, 5}));
}

TEST(RunningCount, MakesChunksOfTokensWithoutText) {
  const auto counted = [](const std::string& members, int tokens) {
    return delta(members, R"(, "usage": {"completion_tokens": )" + std::to_string(tokens) + "}");
  };
  const std::string empty = R"("content": "")";
  const Reply reply = chat_of({counted(R"("role": "assistant", )" + empty, 0), counted(empty, 1),
                               counted(R"("content": "ab")", 3), counted(empty, 4), finish_event("length")});
  EXPECT_THAT(reply.chunks, ElementsAre(Chunk{40ms, 1, true}, Chunk{60ms, 2}, Chunk{80ms, 1, true}));
  EXPECT_THAT(reply.blank_chunks, ElementsAre(20ms, 100ms));
  EXPECT_THAT(reply.empty_texts, ElementsAre(40ms, 80ms));
}

TEST(Progress, IsOutputAndNotASignOfLife) {
  ReplyDecoder decoder{api_for(ApiType::chat), false};
  Duration at = 1s;
  ASSERT_TRUE(decoder.feed(role + word, at));
  for (const std::string& idle :
       {std::string{": ping\n\n"}, event(R"({"type": "ping"})"), delta(R"("content": "")"), std::string{"\n"},
        usage_event(R"("prompt_tokens": 3)")}) {
    ASSERT_TRUE(decoder.feed(idle, at += 200ms));
    EXPECT_EQ(decoder.advanced_at(), 1s) << idle;
  }
  ASSERT_TRUE(decoder.feed(word, 40s));
  EXPECT_EQ(decoder.advanced_at(), 40s);
}

TEST(EndlessReply, IsCutOffFarPastItsLimit) {
  const std::string long_text = delta(R"("content": ")" + std::string(1 << 20, 'a') + '"');
  for (const auto& [piece, most] : {std::pair{word, 1152}, {delta(""), 1152}, {long_text, 16}}) {
    ReplyDecoder decoder{api_for(ApiType::chat), false, {.tokens = 16}};
    int taken = 0;
    while (decoder.feed(piece, 1ms)) ++taken;
    EXPECT_EQ(taken, most);
    EXPECT_THAT(failure_of(decoder.cut_short(std::nullopt)), HasSubstr("far past its limit of 16 tokens"));
  }
}

}  // namespace
}  // namespace inferometer::wire
