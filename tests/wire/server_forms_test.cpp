// What each server is known to send on OpenAI's routes. Every form is accepted from every server.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "wire/streams.hpp"

namespace inferometer::wire {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

std::string choice(const std::string& members) { return event(R"({"choices": [{)" + members + "}]}"); }

TEST(ServerForms, OfTheSameTwoTokensReadAlike) {
  const std::string role = delta(R"("role": "assistant", "content": "")");
  const std::string last = choice(R"("delta": {"content": "b"}, "finish_reason": "stop")");
  const std::string stop = finish_with("stop");
  const std::vector<std::pair<std::string, std::string>> streams{
      {"vLLM", role + text("a") + ": keep-alive\n\n" + delta("") + text("") + last + done},
      {"SGLang", event(R"({"choices": [{"delta": {"role": null, "content": "a", "reasoning_content": null,)"
                       R"( "tool_calls": null}, "finish_reason": null}], "usage": null})") +
                     last + done},
      {"TGI", ":\n\n" + delta(R"("role": "assistant", "content": "a")") +
                  choice(R"("delta": {"role": "assistant", "content": "b"}, "finish_reason": "stop")") +
                  done},
      {"llama.cpp with return_progress",
       event(
           R"({"choices": [{"delta": {"role": "assistant", "content": null}}], "prompt_progress": {"total": 9}})") +
           delta(R"("role": "assistant", "content": null)") + text("a") + text("b") + stop + done},
      {"Ollama", delta(R"("role": "assistant", "content": "a")") + text("b") + stop + done},
      {"TensorRT-LLM", delta(R"("role": "assistant")") + text("a") + last + done},
      {"Dynamo",
       text("a") + text("b") + choice(R"("delta": {"content": null}, "finish_reason": "stop")") + done},
      {"OpenAI", role + event(R"({"choices": [{"delta": {"content": "a"}}], "obfuscation": "Xy3"})") +
                     delta(R"("refusal": "b")") + stop + done},
      {"Azure", event(R"({"choices": [], "prompt_filter_results": [{"prompt_index": 0}]})") + role +
                    text("a") + choice(R"("content_filter_results": {}, "finish_reason": null)") + text("b") +
                    stop + done},
      {"a gateway without [DONE]", text("a") + last},
      {"a gateway with events of its own",
       typed("ping") + text("a") + typed("metrics", R"("cost": 1)") + last},
      {"content in parts", delta(R"("content": [{"type": "text", "text": "a"}])") + last}};
  for (const auto& [server, body] : streams) {
    SCOPED_TRACE(server);
    const Reply reply = chat_reply(body);
    EXPECT_EQ(error_of(reply), "none");
    EXPECT_EQ(reply.text, "ab");
    EXPECT_THAT(reply.chunk_ends, ElementsAre(1, 2));
    EXPECT_EQ(reply.finish_reason, "stop");
  }
}

TEST(ServerForms, AnEmptyFinishReasonIsNone) {
  const std::string first = choice(R"("text": "a", "finish_reason": "")");
  EXPECT_THAT(error_of(decoded(ApiType::completion, first)), StartsWith("ClientPayloadError"));
  const Reply reply =
      decoded(ApiType::completion, first + choice(R"("text": "b", "finish_reason": "eos_token")"));
  EXPECT_EQ(error_of(reply), "none");
  EXPECT_EQ(reply.finish_reason, "eos_token");
}

TEST(ServerForms, EachOrdinaryFinishReasonIsASuccessEvenWithoutText) {
  for (const char* reason : {"stop", "length", "tool_calls", "content_filter", "function_call"}) {
    const Reply reply = chat_reply(finish_with(reason) + done);
    EXPECT_EQ(error_of(reply), "none");
    EXPECT_EQ(reply.finish_reason, reason);
    EXPECT_TRUE(reply.chunks.empty());
  }
}

TEST(ServerForms, ReasoningUnderEitherNameComesBeforeTheAnswer) {
  for (const char* members :
       {R"("reasoning": "r")", R"("reasoning_content": "r")", R"("reasoning": "r", "content": "")"}) {
    const Reply reply = timed({{100ms, delta(members)}, {2s, text("a") + done}});
    EXPECT_EQ(reply.text, "ra");
    EXPECT_THAT(reply.chunks, ElementsAre(Chunk{100ms}, Chunk{2s}));
    EXPECT_EQ(reply.first_answer, 2s);
  }
  EXPECT_FALSE(chat_reply(delta(R"("reasoning": "r")") + finish_with("length")).first_answer);
}

TEST(ServerForms, ToolCallsAreOutputEvenIfTheirArgumentsAreNotJson) {
  const auto call = [](const std::string& members) { return delta(R"("tool_calls": [{)" + members + "}]"); };
  const Reply reply =
      chat_reply(call(R"("index": 0, "id": "c1", "type": "function")") +
                 call(R"("index": 0, "function": {"name": "f", "arguments": ""})") +
                 call(R"("index": 0, "function": {"arguments": "{\"x"})") +
                 call(R"("index": 1, "id": "c2", "function": {"name": "g", "arguments": "{}"})") +
                 finish_with("tool_calls") + done);
  EXPECT_EQ(error_of(reply), "none");
  EXPECT_EQ(reply.text, R"(f{"xg{})");
  EXPECT_THAT(reply.chunk_ends, ElementsAre(1, 4, 7));
  EXPECT_EQ(chat_reply(delta(R"("function_call": {"name": "f", "arguments": "{}"})") + done).text, "f{}");
  EXPECT_EQ(chat_reply(R"({"choices": [{"message": {"content": null, "reasoning_content": "r", )"
                       R"("tool_calls": [{"function": {"name": "f", "arguments": "{}"}}]}}]})")
                .text,
            "rf{}");
}

TEST(ServerForms, UsageIsReadUnderEachSpelling) {
  const std::vector<std::pair<std::string, Usage>> forms{
      {R"("usage": {"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 4}})",
       {.prompt_tokens = 9, .cached_tokens = 4}},
      {R"("usage": {"prompt_tokens": 9, "prompt_tokens_details": null})", {.prompt_tokens = 9}},
      {R"("usage": {"prompt_tokens": 9}, "timings": {"cache_n": 4})",
       {.prompt_tokens = 9, .cached_tokens = 4}},
      {R"("usage": {"completion_tokens_details": {"reasoning_tokens": 3}})", {.reasoning_tokens = 3}},
      {R"("usage": {"reasoning_tokens": 3})", {.reasoning_tokens = 3}},
      {R"("usage": {"prompt_tokens": -1, "completion_tokens": "many"})", {}}};
  for (const auto& [members, usage] : forms) {
    std::string stream = text("a") + event(R"({"choices": [], )" + members + '}');
    stream += done;
    EXPECT_EQ(chat_reply(stream).usage, usage) << members;
    EXPECT_EQ(
        chat_reply(event(R"({"choices": [{"text": "", "finish_reason": "stop"}], )" + members + '}')).usage,
        usage);
  }
}

TEST(ServerForms, TheLastUsageWinsAndAnInterruptedStreamHasNone) {
  const std::string first =
      event(R"({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 1}})");
  EXPECT_EQ(chat_reply(first + event(R"({"choices": [], "usage": {"completion_tokens": 2}})") + done).usage,
            (Usage{.prompt_tokens = 9, .completion_tokens = 2}));
  EXPECT_EQ(chat_reply(text("a")).usage, Usage{});
}

TEST(ServerForms, TokenIdsAndRunningTimingsCountEachChunk) {
  const auto timed_text = [](const std::string& total) {
    return event(R"({"choices": [{"text": "x"}], "timings": {"predicted_n": )" + total + "}}");
  };
  const std::string with_ids = choice(R"("text": "x", "token_ids": [5])") +
                               choice(R"("text": "", "token_ids": [6])") +
                               choice(R"("text": "x", "token_ids": [7, 8])");
  for (const std::string& body : {with_ids, timed_text("1") + timed_text("2") + timed_text("4")}) {
    const Reply reply = chat_reply(body + done);
    EXPECT_TRUE(reply.server_counted_chunks);
    EXPECT_THAT(chunk_tokens(reply), testing::UnorderedElementsAre(1, 1, 2));
    EXPECT_FALSE(reply.usage.completion_tokens);
  }
  EXPECT_THAT(chunk_tokens(chat_reply(text("x") + timed_text("4") + done)), ElementsAre(1, 1));
}

TEST(ServerForms, OfAnErrorUnderStatus200FailWithTheServersWords) {
  for (const std::string json :
       {R"({"error": {"message": "why", "type": "BadRequestError", "param": null, "code": 400}})",
        R"({"error": {"message": "why", "http_status_code": 422}})",
        R"({"error": "why", "error_type": "validation"})",
        R"({"error": {"code": 500, "message": "why", "type": "exceed_context_size_error", "n_ctx": 8}})",
        R"({"error": {"message": "why", "type": "service_unavailable", "code": "busy"}})",
        R"({"object": "error", "message": "why", "code": 400})",
        R"({"type": "error", "error": {"type": "overloaded_error", "message": "why"}})",
        R"({"type": "error", "code": "server_error", "message": "why"})"}) {
    for (const std::string& body : {event(json) + done, text("a") + "event: error\n" + event(json), json}) {
      for (std::size_t api = 0; api < names_of(ApiType{}).size(); ++api) {
        EXPECT_EQ(error_of(decoded(static_cast<ApiType>(api), body)), "ServerError: " + json);
      }
    }
    EXPECT_EQ(error_of(chat_reply(json, 503)), "HTTP Error 503: " + json);
  }
}

TEST(ServerForms, OllamasFailuresAreFailures) {
  EXPECT_THAT(error_of(chat_reply(text("a") + text(""))), StartsWith("ClientPayloadError"));
  EXPECT_THAT(error_of(chat_reply("{\"response\": \"a\"}\n{\"error\": \"why\"}\n")),
              AllOf(StartsWith("ContentTypeError"), HasSubstr("NDJSON"), HasSubstr("why")));
}

TEST(ServerForms, AProxysPageIsKeptUnderAnyStatus) {
  EXPECT_EQ(error_of(chat_reply("<html>Bad Gateway</html>", 502)),
            "HTTP Error 502: <html>Bad Gateway</html>");
  const std::string body = text("a") + "<html>Bad Gateway</html>";
  EXPECT_EQ(chat_reply(body).received, body);
}

}  // namespace
}  // namespace inferometer::wire
