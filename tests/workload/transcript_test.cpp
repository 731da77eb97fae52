#include "sessions/transcript.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.hpp"
#include "sessions/chain.hpp"
#include "sessions/tool_calls.hpp"
#include "tokenizer/builtin.hpp"

namespace inferometer::workload {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using wire::ToolCall;

Message calling(const std::vector<ToolCall>& calls) {
  return {.role = "assistant", .fields = {{"tool_calls", tool_calls_json(calls)}}};
}

Message result_of(const std::string& id) {
  return {.role = "tool", .content = "done", .fields = {{"tool_call_id", '"' + id + '"'}}};
}

class Talk : public testing::Test {
 protected:
  Talk() {
    plan.api.type = ApiType::chat;
    plan.data.sessions.emplace();
  }

  // Each list after the first starts with the recorded reply.
  void start(const std::vector<std::vector<Message>>& turns) {
    auto graph = std::make_shared<SessionGraph>();
    graph->id = "a:b";
    graph->is_marked = is_marked;
    for (const std::vector<Message>& messages : turns)
      add_next_turn(*graph, static_cast<std::uint32_t>(messages.size()) - (graph->turns.empty() ? 0U : 1U),
                    {});
    graph->content = [turns](std::uint32_t turn) {
      return TurnContent{.messages = turns[turn], .max_tokens = 5};
    };
    style.emplace(plan, tokenizer::builtin(), std::nullopt);
    transcript.emplace(*style, PlannedSession{.graph = graph});
    transcript->compose(0);
  }

  std::vector<Message> after(std::uint32_t turn, LiveReply reply) {
    transcript->on_reply(turn, std::move(reply));
    return transcript->compose(turn + 1).messages;
  }

  void start_with_two_calls(const std::string& arguments = "{}") {
    start({{{"user", "go"}},
           {calling({{"r1", "read", arguments}, {"r2", "list", "{}"}}), result_of("r1"), result_of("r2")},
           {{"assistant", "ok"}, {"user", "more"}}});
  }

  static std::vector<std::string> ids_in(const std::vector<Message>& messages) {
    std::vector<std::string> ids;
    for (const Message& message : messages) {
      for (const ToolCall& call : tool_calls_of(message)) ids.push_back(call.id);
      if (message.role == "tool") ids.push_back(message.fields.at(0).json);
    }
    return ids;
  }

  Plan plan;
  bool is_marked = false;
  std::optional<TurnStyle> style;
  std::optional<Transcript> transcript;
};

TEST_F(Talk, ResultsTakeTheIdsOfLiveCallsToTheSameFunctionAndKeepThem) {
  start_with_two_calls();
  const auto expected = ElementsAre("x", "y", "\"y\"", "\"x\"");
  EXPECT_THAT(ids_in(after(0, {.calls = {{"x", "list", "{}"}, {"y", "read", "{}"}}})), expected);
  EXPECT_THAT(ids_in(after(1, {.text = "fine"})), expected);
  EXPECT_THAT(transcript->recorded_substitutions(), IsEmpty());
}

TEST_F(Talk, NoStaleIdIsSentAfterAReplyThatLacksACall) {
  for (const LiveReply& reply : {LiveReply{.text = "no"}, LiveReply{.calls = {{"x", "read", "{}"}}}}) {
    start_with_two_calls();
    EXPECT_THAT(ids_in(after(0, reply)), ElementsAre("r1", "r2", "\"r1\"", "\"r2\""));
    EXPECT_THAT(transcript->recorded_substitutions(), ElementsAre("turn_0"));
  }
}

TEST_F(Talk, BadArgumentsAreSentOnOrGiveWayOrFailTheTurn) {
  const LiveReply bad{.calls = {{"x", "read", "{\"a"}, {"y", "list", "{}"}}};
  start_with_two_calls();
  EXPECT_EQ(ids_in(after(0, bad)).front(), "x");
  plan.data.sessions->bad_tool_calls = BadToolCalls::use_recorded;
  start_with_two_calls();
  EXPECT_EQ(ids_in(after(0, bad)).front(), "r1");
  start_with_two_calls("{oops");
  EXPECT_THROW(after(0, bad), Error);
}

TEST_F(Talk, RecordedHistoryIgnoresTheLiveReply) {
  plan.data.sessions->history = History::recorded;
  start({{{"user", "A"}}, {{"assistant", "then"}, {"user", "B"}}});
  EXPECT_EQ(after(0, {.text = "now"}).at(1).content, "then");
}

TEST_F(Talk, AMarkGoesOnceOnEachOwnMessageAndOnNoReply) {
  is_marked = true;
  start({{{"user", "A"}}, {{"assistant", "then"}, {"user", "B"}}});
  const std::vector<Message> sent = after(0, {.text = "now"});
  EXPECT_THAT(sent.at(0).content, testing::MatchesRegex(R"(\[SESS:[0-9a-f]{16}\] A)"));
  EXPECT_EQ(sent.at(1).content, "now");
  EXPECT_EQ(sent.at(2).content, sent.at(0).content.substr(0, 24) + "B");
}

TEST_F(Talk, AnIdIsSentAsItIs) {
  plan.api.session_id_header = "x-id";
  start({{{"user", "A"}}, {{"assistant", "then"}, {"user", "B"}}});
  EXPECT_EQ(transcript->compose(1).headers.at(0).value, "a:b");
}

std::vector<std::string> roles_within(std::int64_t room, const std::vector<std::string>& roles) {
  Lines lines;
  for (const std::string& role : roles) lines.push_back(std::make_shared<Said>(Said{{role, "x"}, 10}));
  HistoryUse use;
  slide(lines, room, 0, tokenizer::builtin(), use);
  std::vector<std::string> kept;
  for (const auto& line : lines) kept.push_back(line ? line->message.role : "-");
  return kept;
}

TEST(Window, DropsWholeExchangesAndKeepsAnAgentsQuestion) {
  EXPECT_THAT(roles_within(55, {"system", "user", "assistant", "user", "assistant", "user"}),
              ElementsAre("system", "-", "-", "user", "assistant", "user"));
  EXPECT_THAT(roles_within(55, {"user", "assistant", "tool", "tool", "assistant", "tool"}),
              ElementsAre("user", "-", "-", "-", "assistant", "tool"));
}

}  // namespace
}  // namespace inferometer::workload
