#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "wire/streams.hpp"

namespace inferometer::wire {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string finish = finish_with("length");
const std::string usage = event(R"({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 5}})");

TEST(Stream, OnlyEventsWithOutputAreChunks) {
  const Reply reply = timed({{20ms, delta(R"("role": "assistant", "content": "")")},
                             {50ms, ": keep-alive\n\n"},
                             {100ms, text("a")},
                             {160ms, text("b c d")},
                             {181ms, finish},
                             {185ms, usage + done}});
  EXPECT_FALSE(reply.error);
  EXPECT_THAT(reply.chunks, ElementsAre(Chunk{100ms}, Chunk{160ms}));
  EXPECT_THAT(reply.chunk_ends, ElementsAre(1, 6));
  EXPECT_EQ(reply.usage, (Usage{.prompt_tokens = 7, .completion_tokens = 5}));
  EXPECT_EQ(reply.finish_reason, "length");
}

TEST(Stream, AChunkArrivesWithTheEndOfItsEvent) {
  const std::string bytes = text("a");
  EXPECT_THAT(timed({{1ms, bytes.substr(0, 9)}, {2ms, bytes.substr(9)}, {3ms, done}}).chunks,
              ElementsAre(Chunk{2ms}));
}

TEST(Stream, ReasoningIsOutputButNotTheAnswer) {
  const Reply reply = timed({{100ms, delta(R"("reasoning": "hm", "reasoning_content": "hm", "content": "")")},
                             {2s, delta(R"("tool_calls": [{"function": {"name": "f", "arguments": "{"}}])")},
                             {3s, done}});
  EXPECT_EQ(reply.text, "hmf{");
  EXPECT_EQ(reply.chunks.front().at, 100ms);
  EXPECT_EQ(reply.first_answer, 2s);
}

TEST(Stream, RunningUsageCountsEachChunkButAFinalTotalDoesNot) {
  const auto counted = [](int total) {
    return event(R"({"choices": [{"text": "x"}], "usage": {"completion_tokens": )" + std::to_string(total) +
                 "}}");
  };
  EXPECT_THAT(chat_reply(counted(1) + counted(4) + done).chunks, ElementsAre(Chunk{1ms, 1}, Chunk{1ms, 3}));
  EXPECT_THAT(chat_reply(text("x") + counted(4) + done).chunks, ElementsAre(Chunk{1ms, 1}, Chunk{1ms, 1}));
}

TEST(Stream, EveryLegalFramingReadsAlike) {
  const std::string json = R"({"choices": [{"text": "é", "finish_reason": "stop"}]})";
  for (const std::string& body :
       {"data:" + json + "\n\n", "data: " + json + "\r\n\r\ndata: [DONE]\r\n\r\n", "data: " + json + "\r\r",
        "\xEF\xBB\xBF" + event(json), "\n:\n\nid: 1\nretry: 5\nevent: message\n" + event(json),
        "data: " + json, "event: ping\ndata: 12:00\n\n" + event(json),
        "data: {\ndata: " + json.substr(1) + "\n\n"}) {
    const Reply reply = chat_reply(body);
    EXPECT_FALSE(reply.error) << body;
    EXPECT_EQ(reply.text, "é") << body;
  }
}

TEST(Stream, BrokenCharactersAndNonNumbersAreAccepted) {
  EXPECT_EQ(chat_reply(text("\xE4\xB8") + text("\\ud83d") + done).text, "\ufffd\ufffd\ufffd");
  EXPECT_EQ(chat_reply(delta(R"("logprob": -Infinity, "content": "NaN \" \ud83d\ude00")") + done).text,
            "NaN \" \U0001F600");
}

TEST(Stream, AnEventOfAMegabyteParses) {
  const std::string content(1'000'000, 'x');
  EXPECT_EQ(decode(ApiType::chat, text(content) + done, 5).text, content);
}

TEST(WholeReply, GivesTextAndUsageButNoChunks) {
  const Reply reply = chat_reply(
      R"( {"choices": [{"message": {"content": "hi", "tool_calls": null}, "finish_reason": "stop"}],
      "usage": {"prompt_tokens": 3, "completion_tokens": 1.0, "prompt_tokens_details": {"cached_tokens": 2}}})");
  EXPECT_FALSE(reply.error);
  EXPECT_EQ(reply.text, "hi");
  EXPECT_TRUE(reply.chunks.empty());
  EXPECT_EQ(reply.usage, (Usage{.prompt_tokens = 3, .completion_tokens = 1, .cached_tokens = 2}));
}

TEST(Failure, IsNeverASuccessAndKeepsItsCause) {
  struct Case {
    std::string body, type, cause;
  };
  const std::vector<Case> cases{
      {text("a") + event(R"({"error": {"message": "out of memory"}})") + done, "ServerError",
       "out of memory"},
      {"event: error\ndata: overloaded\n\n", "ServerError", "overloaded"},
      {R"(error: {"message": "too long"})" + std::string{"\n\n"}, "ServerError", "too long"},
      {R"({"object": "error", "message": "no"})", "ServerError", R"("message": "no")"},
      {event(R"({"choices": [{"text": "", "finish_reason": "abort"}]})") + done, "ServerError", "abort"},
      {text("a"), "ClientPayloadError", "neither a finish reason nor [DONE]"},
      {text("a") + "data: {\"cho", "ClientPayloadError", "neither"},
      {text("a") + "<html>502</html>", "ClientPayloadError", "<html>502"},
      {text("a") + event("{oops") + done, "ContentTypeError", "{oops"},
      {"<html>login</html>", "ContentTypeError", "<html>login"},
      {R"({"status": "ok"})", "ContentTypeError", R"("status")"},
      {done, "ContentTypeError", "no reply of /v1/chat/completions"},
      {"", "ContentTypeError", "no reply"}};
  for (const auto& [body, type, cause] : cases) {
    const RequestError error = chat_reply(body).error.value_or(RequestError{});
    EXPECT_EQ(error.type, type) << body;
    EXPECT_THAT(error.message, HasSubstr(cause));
  }
}

TEST(Failure, ByStatusKeepsABoundedBody) {
  EXPECT_EQ(chat_reply("slow down", 429).error, (RequestError{"HTTP Error 429", "slow down"}));
  EXPECT_EQ(chat_reply(std::string(20'000, 'x'), 500).error->message.size(),
            ReplyDecoder::max_error_bytes + 3);
}

TEST(Failure, PastASizeLimitEndsTheReading) {
  const std::string mebibyte(std::size_t{1} << 20U, 'x');
  const std::string comment = ':' + mebibyte + '\n';
  struct Case {
    std::string start, piece;
    int pieces;
    std::string cause;
  };
  for (const Case& limit : {Case{"data: ", mebibyte, 64, "an event is over the limit of 64 MiB"},
                            Case{"{", mebibyte, 64, "the reply is over the limit of 64 MiB"},
                            Case{text("a"), comment, 1024, "the stream is over the limit of 1 GiB"}}) {
    ReplyDecoder decoder{api_for(ApiType::chat), false};
    int pieces = 0;
    for (bool reading = decoder.feed(limit.start, 1ms); reading && pieces < 2000; ++pieces) {
      reading = decoder.feed(limit.piece, 1ms);
    }
    EXPECT_EQ(pieces, limit.pieces);
    EXPECT_EQ(error_of(decoder.cut_short(std::nullopt)), "ReplyTooLarge: " + limit.cause);
  }
}

TEST(Failure, IsWhatJsonNestedPastTheLimitGives) {
  const auto nested = [](std::size_t depth) {
    return delta(R"("content": "a", "x": )" + std::string(depth, '[') + std::string(depth, ']')) + done;
  };
  EXPECT_EQ(error_of(chat_reply(nested(1000))), "none");
  EXPECT_THAT(error_of(chat_reply(nested(1025))), HasSubstr("ContentTypeError"));
}

TEST(SseParser, StopsAtItsLimitHoweverTheEventGrows) {
  for (std::string_view input : {"data: 123456789", "data: 1234\ndata: 1234\n"}) {
    SseParser parser{12};
    EXPECT_FALSE(parser.next(input));
    EXPECT_TRUE(parser.event_too_large());
  }
}

}  // namespace
}  // namespace inferometer::wire
