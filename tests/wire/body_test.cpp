#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/errors.hpp"
#include "wire/body_writer.hpp"
#include "wire/remedy.hpp"
#include "wire/request_head.hpp"

namespace inferometer::wire {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using enum ApiType;
using enum ServerType;

Plan plan_of(ApiType api, ServerType server = generic, const std::string& extra_body = {}) {
  Plan plan;
  plan.api = {.type = api, .streaming = api != embeddings, .extra_body = extra_body};
  plan.server.type = server;
  plan.server.model = "m";
  return plan;
}

std::string body_of(const Plan& plan, const Request& request) { return BodyWriter{plan}.body(request); }

const Request hi{.prompt = "hi", .max_tokens = 4};
const Request ids{.prompt_ids = {1, 2}, .max_tokens = 4};

const Request tool_turn{
    .messages = {{.role = "system", .content = "s"},
                 {.role = "user", .parts = {{.data = "u"}, {MediaKind::image, "QQ==", "image/png"}}},
                 {.role = "assistant",
                  .fields = {{"tool_calls",
                              R"([{"id": "c", "function": {"name": "f", "arguments": "{\"x\": 1}"}}])"}}},
                 {.role = "tool", .content = "r", .fields = {{"tool_call_id", R"("c")"}}}},
    .max_tokens = 4,
    .fields = {
        {"tools", R"([{"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}])"},
        {"tool_choice", R"({"type": "function", "function": {"name": "f"}})"}}};

TEST(Body, HoldsOnlyWhatTheServerTakes) {
  const std::string start = R"({"model": "m", "messages": [{"role": "user", "content": "hi"}], )";
  const std::string end = R"("stream": true, "stream_options": {"include_usage": true}})";
  const std::string to_the_limit = start + R"("max_tokens": 4, "ignore_eos": true, )" + end;
  const std::string plain = start + R"("max_tokens": 4, )" + end;
  EXPECT_EQ(body_of(plan_of(chat, generic), hi), to_the_limit);
  const std::string open = to_the_limit.substr(0, to_the_limit.size() - 2);
  for (const ServerType server : {vllm, sglang, trtllm, dynamo}) {
    EXPECT_EQ(body_of(plan_of(chat, server), hi), open + R"(, "continuous_usage_stats": true}})");
  }
  EXPECT_EQ(body_of(plan_of(chat, llamacpp), hi), open + R"(}, "timings_per_token": true})");
  for (const ServerType server : {tgi, ollama}) {
    EXPECT_EQ(body_of(plan_of(chat, server), hi), plain);
    EXPECT_THAT(error_from([&] { body_of(plan_of(completion, server), ids); }), HasSubstr("token ids"));
  }
  EXPECT_EQ(body_of(plan_of(chat, openai), hi), start + R"("max_completion_tokens": 4, )" + end);
  EXPECT_EQ(body_of(plan_of(completion, openai), ids),
            R"({"model": "m", "prompt": [1, 2], "max_tokens": 4, )" + end);
}

TEST(Body, OfARenderedChatAsksForNoMoreSpecialTokensWhereItCan) {
  const Request rendered{.prompt = "<s>hi", .has_special_tokens = true};
  EXPECT_THAT(body_of(plan_of(completion), rendered), HasSubstr(R"("add_special_tokens": false)"));
  EXPECT_THAT(body_of(plan_of(completion, openai), rendered), Not(HasSubstr("add_special_tokens")));
}

TEST(Body, ForAnthropicTranslatesSystemImagesAndTools) {
  EXPECT_EQ(
      body_of(plan_of(anthropic_messages), tool_turn),
      R"({"model": "m", "messages": [{"role": "user", "content": [{"type": "text", "text": "u"}, )"
      R"({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QQ=="}}]}, )"
      R"({"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "f", "input": {"x": 1}}]}, )"
      R"({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "r"}]}], )"
      R"("system": "s", "max_tokens": 4, "tools": [{"name": "f", "input_schema": {"type": "object"}}], )"
      R"("tool_choice": {"type": "tool", "name": "f"}, "stream": true})");
}

TEST(Body, ForResponsesTranslatesImagesAndTools) {
  EXPECT_EQ(
      body_of(plan_of(responses), tool_turn),
      R"({"model": "m", "input": [{"role": "system", "content": "s"}, )"
      R"({"role": "user", "content": [{"type": "input_text", "text": "u"}, )"
      R"({"type": "input_image", "image_url": "data:image/png;base64,QQ==", "detail": "auto"}]}, )"
      R"({"type": "function_call", "call_id": "c", "name": "f", "arguments": "{\"x\": 1}"}, )"
      R"({"type": "function_call_output", "call_id": "c", "output": "r"}], "max_output_tokens": 4, )"
      R"("tools": [{"type": "function", "name": "f", "parameters": {"type": "object"}, "strict": false}], )"
      R"("tool_choice": {"type": "function", "name": "f"}, "stream": true})");
}

TEST(Body, ForSglangKeepsItsOptionsTogether) {
  Request request = ids;
  request.fields = {{"min_tokens", "2"}};
  request.tags.adapter = "a";
  EXPECT_EQ(body_of(plan_of(sglang_generate, sglang, R"({"sampling_params": {"top_k": 1}, "priority": 3})"),
                    request),
            R"({"input_ids": [1, 2], "lora_path": "a", "sampling_params": {"max_new_tokens": 4, )"
            R"("min_new_tokens": 2, "ignore_eos": true, "top_k": 1}, "stream": true, "priority": 3})");
}

TEST(Body, ForEmbeddingsHasNoLimit) {
  const BodyWriter writer{plan_of(embeddings)};
  EXPECT_EQ(writer.body(hi), R"({"model": "m", "input": "hi"})");
  EXPECT_EQ(writer.max_tokens(hi), 0);
}

TEST(Body, SpellsASchemaAsEachApiDoes) {
  const std::vector<std::pair<ApiType, std::string>> spellings{
      {anthropic_messages,
       R"("output_config": {"format": {"type": "json_schema", "schema": {"type": "null"}}})"},
      {responses, R"("text": {"format": {"type": "json_schema", "name": "n", "schema": {"type": "null"}}})"},
      {sglang_generate, R"("json_schema": "{\"type\": \"null\"}")"}};
  for (const auto& [api, expected] : spellings) {
    Plan plan = plan_of(api);
    plan.api.response_format =
        R"({"type":"json_schema","json_schema":{"name":"n","schema":{"type":"null"}}})";
    EXPECT_THAT(body_of(plan, hi), HasSubstr(expected));
  }
}

TEST(Body, IsRefusedForWhatItsApiCannotSay) {
  const Request sound{.messages = {{.role = "user", .parts = {{MediaKind::audio, "QQ==", "audio/wav"}}}}};
  for (const ApiType api : {anthropic_messages, responses}) {
    EXPECT_THAT(error_from([&] { body_of(plan_of(api), sound); }), HasSubstr("takes no audio"));
    EXPECT_THAT(error_from([&] { body_of(plan_of(api), ids); }), HasSubstr("token ids"));
  }
  EXPECT_THAT(error_from([&] { body_of(plan_of(sglang_generate), tool_turn); }), HasSubstr("takes one text"));
}

TEST(Body, TakesNoFieldFromARowThatWouldFalsifyTheFigures) {
  Request request = hi;
  request.fields = {{"model", R"("other")"}, {"max_completion_tokens", "99"}, {"stream", "false"}};
  EXPECT_EQ(body_of(plan_of(chat), request), body_of(plan_of(chat), hi));
  for (const JsonField& field : {JsonField{"n", "2"}, JsonField{"best_of", "2"}, JsonField{"echo", "true"}}) {
    request.fields = {field};
    EXPECT_THAT(error_from([&] { body_of(plan_of(chat), request); }), HasSubstr("{" + field.key + ": null}"));
    EXPECT_EQ(body_of(plan_of(chat, generic, "{\"" + field.key + "\": null}"), request),
              body_of(plan_of(chat), hi));
  }
}

TEST(Body, AsksForTheFullLengthOnlyIfItCarriesBothFields) {
  EXPECT_TRUE(asks_full_length(plan_of(chat)));
  EXPECT_TRUE(asks_full_length(plan_of(sglang_generate, sglang)));
  EXPECT_TRUE(asks_full_length(plan_of(responses, vllm)));
  EXPECT_TRUE(asks_full_length(plan_of(anthropic_messages, vllm)));
  EXPECT_TRUE(asks_full_length(plan_of(responses, generic, R"({"ignore_eos": true})")));
  EXPECT_FALSE(asks_full_length(plan_of(responses)));
  EXPECT_FALSE(asks_full_length(plan_of(chat, ollama)));
  for (const char* extra :
       {R"({"ignore_eos": null})", R"({"ignore_eos": false})", R"({"max_tokens": null})"}) {
    EXPECT_FALSE(asks_full_length(plan_of(chat, vllm, extra))) << extra;
  }
}

TEST(Head, ForAnthropicCarriesTheKeyAsEachServerWantsIt) {
  const auto frame = [](ServerType server) {
    Plan plan = plan_of(anthropic_messages, server);
    plan.server.api_key = "k";
    return RequestFramer{"h", "/", request_headers(plan)}.frame("{}");
  };
  const auto native = HasSubstr("anthropic-version: 2023-06-01\r\nx-api-key: k\r\n");
  EXPECT_THAT(frame(vllm), AllOf(native, HasSubstr("Authorization: Bearer k\r\n")));
  EXPECT_THAT(frame(openai), AllOf(native, Not(HasSubstr("Bearer"))));
}

std::string remedy(const std::string& message, const Plan& plan = plan_of(chat),
                   const std::string& type = "HTTP Error 400") {
  return remedy_for({type, message}, plan).value_or("none");
}

TEST(Remedy, NamesTheSettingThatRemovesTheField) {
  EXPECT_THAT(remedy("[{'type': 'extra_forbidden', 'loc': ('body', 'ignore_eos'), 'input': True}]"),
              HasSubstr("server.ignore_eos: false"));
  EXPECT_THAT(remedy("Unrecognized request argument supplied: stream_options"),
              HasSubstr("{stream_options: null}"));
  EXPECT_THAT(remedy("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."),
              HasSubstr("server.type: openai"));
  EXPECT_THAT(remedy("top_k must be positive", plan_of(chat, vllm, R"({"top_k": -5})"), "HTTP Error 422"),
              HasSubstr("\"top_k\": change or remove it in api.extra_body"));
  EXPECT_THAT(remedy(R"({"error": {"message": "no ignore_eos", "code": 400}})", plan_of(chat), "ServerError"),
              HasSubstr("server.ignore_eos"));
  Plan from_file = plan_of(chat);
  from_file.data.type = DataType::file;
  EXPECT_THAT(remedy("Unsupported parameter: 'temperature'", from_file), HasSubstr("{temperature: null}"));
}

TEST(Remedy, IsNotGivenForOtherFaults) {
  EXPECT_EQ(remedy("'max_tokens' is too large: this model's maximum context length is 8"), "none");
  EXPECT_EQ(remedy(R"(bad role in {"ignore_eos": true, "stream_options": {}})"), "none");
  EXPECT_EQ(remedy("no ignore_eos", plan_of(chat, openai)), "none");
  EXPECT_EQ(remedy("no ignore_eos", plan_of(chat), "HTTP Error 500"), "none");
  EXPECT_EQ(remedy("unexpected end of stream", plan_of(chat), "ServerError"), "none");
}

}  // namespace
}  // namespace inferometer::wire
