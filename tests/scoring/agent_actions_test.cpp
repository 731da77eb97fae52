#include "scoring/agent_actions.hpp"

#include <gmock/gmock.h>

#include "base/json_text.hpp"

namespace inferometer::scoring {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string calling(const std::string& command, const std::string& tool = "bash") {
  return R"([{"function": {"name": ")" + tool + R"(", "arguments": )" +
         json_string(R"({"command": )" + json_string(command) + "}") + "}}]";
}

TEST(AgentActions, FindsTheProgramOfEachStage) {
  EXPECT_THAT(
      programs_called(calling("cd /a && A=1 sudo /usr/bin/Python3.11 x.py | rg b || . c; less d\nls")),
      ElementsAre("python", "grep", "source", "cat", "ls"));
  EXPECT_THAT(programs_called(calling(R"(grep 'a | wc' "b\"; ls" `x; rm` it's | wc & ls)")),
              ElementsAre("grep", "wc"));
  EXPECT_THAT(programs_called(R"([{"function": {"name": "bash", "arguments": {"cmd": "git log"}}}])"),
              ElementsAre("git"));
}

TEST(AgentActions, FindsNoneInOtherToolsOrBrokenCalls) {
  EXPECT_THAT(programs_called(calling("ls", "editor")), IsEmpty());
  for (const char* calls :
       {"", "[1, null]", R"([{"function": {"name": "bash", "arguments": "{\"cmd\": \"ls"}}])"})
    EXPECT_THAT(programs_called(calls), IsEmpty());
}

TEST(AgentActions, PrefersALabelledIntentAndThenTheLastOne) {
  EXPECT_EQ(intent_in({.output = "I001, so INTENT:\n i002. intent: I003", .reasoning = "I004"}), "I002");
  EXPECT_EQ(intent_in({.output = "I001", .reasoning = "I002 or I003, not I0045, AI006 or i007"}), "I003");
  EXPECT_EQ(intent_in({.output = "intent: "}), "");
}

TEST(AgentActions, GradesProgramsAsMultisetsAndIntentsAsAChoice) {
  EXPECT_EQ(grade_turn({Domain::coding, {"ls", "ls", "cat"}}, {.tool_calls = calling("ls; ls; ls")}).score,
            0.5);
  EXPECT_EQ(grade_turn({Domain::coding, {"ls"}}, {}).score, 0);
  EXPECT_EQ(grade_turn({Domain::workflow, {"i001", "I002"}}, {.output = "I001"}).score, 1);
  EXPECT_EQ(grade_turn({Domain::workflow, {"I002"}}, {.output = "I001"}).score, 0);
  EXPECT_EQ(domain_of("sim_12"), Domain::workflow);
  EXPECT_EQ(domain_of("sim_12a"), Domain::coding);
}

}  // namespace
}  // namespace inferometer::scoring
