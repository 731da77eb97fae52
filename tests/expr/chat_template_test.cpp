#include "expr/chat_template.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <thread>

#include "base/error.hpp"
#include "support/errors.hpp"

namespace inferometer::expr {
namespace {

using testing::HasSubstr;

const std::vector<Message> conversation{{"user", "Hi"}, {"assistant", "{{ 1 }}"}};

const char* const plain = R"({{ bos_token }}
{%- for message in messages %}
  {% if message.content %}
<{{ message.role }}>{{ message.content }}
  {% endif %}
{% endfor %}
{{ '<assistant>' if add_generation_prompt }}
)";

std::string repeated(std::string_view text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

TEST(ChatTemplate, RendersOnManyThreadsAndLeavesMessagesAsText) {
  const ChatTemplate chat{{.text = plain, .special_tokens = {{"bos_token", "<s>"}}}};
  std::vector<std::string> prompts(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(prompts.size());
    for (std::string& prompt : prompts)
      threads.emplace_back([&] { prompt = chat.render(conversation, true); });
  }
  EXPECT_THAT(prompts, testing::Each("<s><user>Hi\n<assistant>{{ 1 }}\n<assistant>"));
}

TEST(ChatTemplate, ToolsChooseTheToolUseTemplate) {
  const ChatTemplate chat{{.text = "plain {{ mood }}", .tool_use_text = "{{ tools | tojson }}"}};
  EXPECT_EQ(chat.render_json({"[]", "null", R"({"mood": 1})"}, true), "plain 1");
  EXPECT_EQ(chat.render_json({"[]", "[]"}, true), "plain ");
  EXPECT_EQ(
      chat.render_json({"[]", R"([{"function":{"parameters":{"z":1,"a":2},"x":1,"name":"f"}}])"}, true),
      R"([{"type": "function", "function": {"name": "f", "description": null, "parameters": {"z": 1, "a": 2}}}])");
}

// The messages as a template gets them, if it also holds `clue`.
std::string prepared(std::string_view messages, const std::string& clue = "") {
  return ChatTemplate{{.text = "{{ messages }}" + clue}}.render_json({messages}, true);
}

const std::string loops = "{% for m in messages %}{% for part in m.content %}{% endfor %}{% endfor %}";

TEST(ChatTemplate, ArgumentsOfCallsAreObjects) {
  const auto with = [](const std::string& arguments) {
    return prepared(R"([{"role":"assistant","content":null,"tool_calls":[{"type":"function","id":"1",
                         "function":{"name":"f","arguments":)" +
                    arguments + "}}]}]");
  };
  EXPECT_EQ(with(R"("{\"b\":true,\"a\":1}")"),
            "[{'role': 'assistant', 'content': '', 'tool_calls': [{'id': '1', "
            "'function': {'arguments': {'b': True, 'a': 1}, 'name': 'f'}, 'type': 'function'}]}]");
  for (const char* broken : {R"("")", R"("{\"b\":")", R"("[1]")", "null"})
    EXPECT_THAT(with(broken), HasSubstr("'arguments': {},"));
}

TEST(ChatTemplate, ContentIsPartsOnlyForATemplateThatLoopsOverIt) {
  const std::string content =
      R"("content":[{"type":"text","text":"a"},{"type":"image_url"},{"type":"text","text":"b"}])";
  const std::string user = R"([{"role":"user",)" + content + "}]";
  EXPECT_EQ(prepared(user), R"([{'role': 'user', 'content': 'a\nb'}])");
  EXPECT_EQ(prepared(user, loops),
            "[{'role': 'user', 'content': [{'type': 'text', 'text': 'a'}, {'type': 'text', 'text': 'b'}]}]");
  EXPECT_EQ(prepared(R"([{"role":"tool",)" + content + "}]", loops),
            R"([{'role': 'tool', 'content': 'a\nb'}])");
  EXPECT_EQ(ChatTemplate({.text = loops + "{{ messages[0].content[0].text }}"}).render(conversation, true),
            "Hi");
}

TEST(ChatTemplate, ADeveloperIsTheSystemUnlessTheTemplateNamesIt) {
  const char* messages =
      R"([{"role":"system","content":"a"},{"role":"user","content":"b"},{"role":"developer","content":"c"}])";
  EXPECT_EQ(prepared(messages),
            R"([{'role': 'system', 'content': 'a\n\nc'}, {'role': 'user', 'content': 'b'}])");
  EXPECT_THAT(prepared(messages, "{# 'developer' #}"), HasSubstr("{'role': 'developer', 'content': 'c'}]"));
}

TEST(ChatTemplate, ReasoningHasAllItsNamesAndUnknownFieldsGo) {
  EXPECT_EQ(
      prepared(R"([{"role":"assistant","content":"a","reasoning_content":"r","tool_calls":[],"weight":1}])"),
      "[{'thinking': 'r', 'role': 'assistant', 'content': 'a', 'reasoning': 'r', 'reasoning_content': 'r'}]");
}

TEST(ChatTemplate, AReasoningEffortTurnsThinkingOnUnlessThatIsSet) {
  EXPECT_EQ(template_variables(R"({"a":1,"b":null})", ""), R"({"a": 1})");
  EXPECT_EQ(template_variables("", R"("none")"), R"({"reasoning_effort": "none", "enable_thinking": false})");
  EXPECT_EQ(template_variables("", R"("low")"), R"({"reasoning_effort": "low", "enable_thinking": true})");
  EXPECT_EQ(template_variables(R"({"enable_thinking":false})", R"("low")"),
            R"({"enable_thinking": false, "reasoning_effort": "low"})");
}

TEST(ChatTemplate, BadJsonIsNamed) {
  const ChatTemplate chat{{.text = plain}};
  const auto error = [&](JsonConversation json) { return error_from([&] { chat.render_json(json, true); }); };
  EXPECT_THAT(error({"[1,"}), HasSubstr("messages: it is not valid JSON"));
  EXPECT_THAT(error({"[]", "{}"}), HasSubstr("tools: expected a list, but got dict"));
  EXPECT_THAT(error({repeated("[", 100'000)}), HasSubstr("nested over 100 levels"));
}

TEST(ChatTemplate, FaultsAndLimitsAreNamedWithTheirLine) {
  const std::string grow = "{% set n = namespace(x='x') %}{% for i in range(200) %}{% set n.x = ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\n{{ 1 | wordwrap }}", R"(t:2: error: unknown filter "wordwrap")"},
      {"{% if true %}\n\n{{ 1 is prime }}{% endif %}", R"(t:3: error: unknown test "prime")"},
      {"\r\n{% include 'x' %}", R"(t:2: error: unsupported tag "include")"},
      {"\n{% for m in messages %}\n\n", R"(t:2: error: "endfor" is missing)"},
      {"{{ 'a'.zfill(3) }}", R"(unknown method "zfill" of string)"},
      {"{{ messages[0]['name'] + 'x' }}", R"("name" is undefined)"},
      {"{{ 1 | tojson(pretty=true) }}", R"(unknown argument "pretty")"},
      {"\n{{ raise_exception('No.') }}", "t:2: error: the template refuses this conversation: No."},
      {"{{ '%r' | format(1) }}", R"(formatting with "%r" is not supported)"},
      {"{{ '%99999999999999999999s' % 1 }}", "wider than the limit of 10000"},
      {"{{ 2 ** 64 }}", "does not fit in 64 bits"},
      {"{{ " + repeated("(", 5000) + " }}", "nesting is over the limit of 100"},
      {repeated("{% if 1 %}", 5000), "nesting is over the limit of 100"},
      {"{{ 1" + repeated("+1", 5000) + " }}", "over the limit of 600 operations"},
      {"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "nesting is over the limit of 600"},
      {"{{ 'ab' * 2 ** 62 }}", "over the limit of 128 MiB"},
      {grow + "[n.x, n.x] %}{% endfor %}", "over the limit of 128 MiB"},
      {grow + "[n.x] %}{% endfor %}", "nested over 100 levels"},
      {"{% set r = range(99999) %}{% for i in r %}{% for j in r %}{% break %}{% endfor %}{% endfor %}",
       "over the limit of 30000000 steps"},
      {repeated("x", 2'000'000), "over the limit of 1,048,576 bytes"},
  };
  for (const auto& test : cases) {
    const auto render = [&] { ChatTemplate{{.text = test.first, .origin = "t"}}.render(conversation, true); };
    EXPECT_THAT(error_from(render), HasSubstr(test.second));
  }
}

TEST(ChatTemplate, AnyBytesSurviveBeingTakenApartAndJoined) {
  const ChatTemplate chat{{.text = "{% set c = messages[0].content %}{{ c | list | join }}{{ c[:3] + c[3:] }}"
                                   "{{ c.rsplit('a') | join('a') }}"}};
  EXPECT_TRUE(rc::check([&](const std::string& content) {
    RC_ASSERT(chat.render(std::vector<Message>{{"user", content}}, false) == repeated(content, 3));
  }));
}

}  // namespace
}  // namespace inferometer::expr
