#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.hpp"
#include "wire/decoding.hpp"
#include "wire/request_head.hpp"

namespace inferometer::wire {
namespace {

std::string stream(std::initializer_list<std::string_view> events) {
  std::string body;
  for (const std::string_view event : events) body += "data: " + std::string{event} + "\n\n";
  return body;
}

void expect_two_calls(ApiType api, const std::string& body) {
  const Reply reply = decode(api, body, 7);
  ASSERT_FALSE(reply.error) << reply.error->message;
  std::vector<std::string> calls;
  calls.reserve(reply.tool_calls.size());
  for (const ToolCall& call : reply.tool_calls) calls.push_back(call.id + ' ' + call.name + call.arguments);
  EXPECT_THAT(calls, testing::ElementsAre("a read{\"n\":1}", "b list{}")) << body;
  EXPECT_EQ(reply.content(), "Sure");
}

TEST(ToolCalls, AreAssembledFromAChatsPiecesInAnyOrder) {
  const std::string body = stream(
      {R"({"choices":[{"delta":{"reasoning":"Hm","content":"Sure"}}]})",
       R"({"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"read","arguments":"{\"n"}}]}}]})",
       R"({"choices":[{"delta":{"tool_calls":[{"index":1,"id":"b","function":{"name":"list","arguments":"{}"}}]}}]})",
       R"({"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\":1}"}}]}}]})", "[DONE]"});
  expect_two_calls(ApiType::chat, body);
  EXPECT_EQ(decode(ApiType::chat, body, 0).thoughts(), "Hm");
  EXPECT_EQ(decode(ApiType::chat, body, 0).chunks.size(), 4);
  expect_two_calls(ApiType::chat, R"({"choices":[{"message":{"content":"Sure","tool_calls":[
      {"id":"a","function":{"name":"read","arguments":"{\"n\":1}"}},
      {"id":"b","function":{"name":"list","arguments":"{}"}}]}}]})");
}

TEST(ToolCalls, AreAssembledFromAnthropicsBlocks) {
  expect_two_calls(
      ApiType::anthropic_messages,
      stream(
          {R"({"type":"content_block_delta","index":0,"delta":{"text":"Sure"}})",
           R"({"type":"content_block_start","index":1,"content_block":{"id":"a","name":"read","input":{}}})",
           R"({"type":"content_block_delta","index":1,"delta":{"partial_json":"{\"n\":1}"}})",
           R"({"type":"content_block_start","index":2,"content_block":{"id":"b","name":"list","input":{}}})",
           R"({"type":"message_delta","delta":{"stop_reason":"tool_use"}})"}));
  expect_two_calls(ApiType::anthropic_messages, R"({"type":"message","stop_reason":"tool_use","content":[
      {"text":"Sure"},{"id":"a","name":"read","input":{"n":1}},{"id":"b","name":"list","input":{}}]})");
}

TEST(ToolCalls, AreAssembledFromAResponsesItems) {
  expect_two_calls(
      ApiType::responses,
      stream(
          {R"({"type":"response.output_text.delta","delta":"Sure"})",
           R"({"type":"response.output_item.added","output_index":1,"item":{"type":"function_call","call_id":"a","name":"read"}})",
           R"({"type":"response.function_call_arguments.delta","output_index":1,"delta":"{\"n\":1}"})",
           R"({"type":"response.output_item.added","output_index":2,"item":{"type":"function_call","call_id":"b","name":"list"}})",
           R"({"type":"response.function_call_arguments.delta","output_index":2,"delta":"{}"})",
           R"({"type":"response.completed","response":{}})"}));
}

TEST(OwnHeaders, ReplaceTheRunsAndStayOneLine) {
  const std::vector<Header> fixed{{"X-Team", "default"}, {"X-Teams", "kept"}};
  const RequestFramer framer{"h", "/p", fixed};
  const std::vector<Header> own{{"x-team", "a\r\nb: é"}};
  EXPECT_EQ(framer.frame("{}", own),
            "POST /p HTTP/1.1\r\nHost: h\r\nX-Teams: kept\r\nx-team: a%0D%0Ab: %C3%A9\r\n"
            "Content-Length: 2\r\n\r\n{}");
  for (const char* name : {"a b", "content-length", ""})
    EXPECT_THROW(framer.frame("{}", std::vector<Header>{{name, "1"}}), Error) << name;
}

}  // namespace
}  // namespace inferometer::wire
