#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/json_text.hpp"
#include "datasets/row.hpp"
#include "support/errors.hpp"
#include "workload/dataset_rows.hpp"

namespace inferometer::workload {
namespace {

using testing::HasSubstr;

// Each row as "line:prompt", or as "line!" if it is bad.
std::string prompts_in(std::string_view bytes, const std::string& file, std::size_t piece = 7) {
  std::string all;
  for (const RawRow& raw : raw_rows_in(bytes, file, piece)) {
    all += std::to_string(raw.line);
    try {
      all += ':' + read_row(parse_json(raw.json), {}, "").messages.at(0).content + '|';
    } catch (const BadRow&) {
      all += "!|";
    }
  }
  return all;
}

TEST(DatasetRows, InYamlKeepTheirLines) {
  EXPECT_EQ(prompts_in("# mine\n- a\n- >-\n  b\n  c\n-\n- 1.50\n", "d.yaml"), "2:a|3:b c|7!|7:1.50|");
  EXPECT_EQ(prompts_in("name: x\r\nrows:\r\n- &r {prompt: a}\r\n- *r\r\n", "d.yml"), "3:a|4:a|");
  EXPECT_EQ(prompts_in("```yaml\n- a\n```\n", "d.yaml"), "2:a|");
  EXPECT_EQ(prompts_in("---\nprompt: a\n---\nprompt: b\n---\n", "d.yaml"), "2:a|4:b|");
  EXPECT_EQ(prompts_in("Question: why?\n- a list: of mine\n", "d.txt"),
            "1:Question: why?|2:- a list: of mine|");
  for (const char* bad : {",", "one\ntwo", "- &a [*a]", "- [a", "- {[a]: b}"})
    EXPECT_THROW(raw_rows_in(bad, "d.yaml"), Error) << bad;
}

TEST(DatasetRows, InYamlHoldAnyText) {
  EXPECT_TRUE(rc::check([] {
    const auto texts = *rc::gen::nonEmpty(rc::gen::container<std::vector<std::string>>(
        rc::gen::container<std::string>(rc::gen::elementOf(std::string{"a1 :-#&*[]{},\"'\\\n\t"}))));
    std::string yaml;
    std::string expected;
    for (std::size_t line = 1; const std::string& text : texts) {
      yaml += "- prompt: " + json_string('x' + text) + '\n';
      expected += std::to_string(line++) + ":x" + text + '|';
    }
    RC_ASSERT(prompts_in(yaml, "d.yaml") == expected);
  }));
}

TEST(DatasetRows, AreFoundInEachLayout) {
  const std::vector<std::array<std::string, 3>> cases{
      {"d.json", "[{\"prompt\":\"a]\"},\n{\"prompt\":\"b\\\\\"}]", "1:a]|2:b\\|"},
      {"d.json", R"(["a", "b"])", "1:a|1:b|"},
      {"d.json", R"({"meta":{"n":2},"rows":[{"text":"a"},{"text":"b"}],"x":[1],"y":"}"})", "1:a|1:b|"},
      {"d.json", R"({"prompts":["a","b"]})", "1:a|1:b|"},
      {"d", "{\n \"prompt\": \"a\"\n}{\"prompt\":\"b\"}", "1:a|3:b|"},
      {"d.jsonl", R"({"docs":[{"text":"x"}],"prompt":"a"})", "1:a|"},
      {"d.jsonl", R"([{"role":"user","content":"a"},{"role":"assistant","content":"b"}])", "1:a|"},
      {"d.jsonl", R"({"prompt":"a\ud83d","score":NaN})", "1:a\uFFFD|"},
      {"d.jsonl", "{\"prompt\":\"a\n{\"prompt\":\"b\",\n{\"prompt\":\"c\"}\nnonsense\n", "1!|2!|3:c|4!|"},
      {"d.json", "[{\"prompt\":\"a\"},\n", "1:a|2!|"},
      {"d.csv", "id,Prompt\n1,\" a,\n\"\"b\"\" \"\n,\n2, c\n", "2: a,\n\"b\" |5: c|"},
      {"d.csv", "Prompts\n\nprompt;max_tokens\na, b;3\nc;4;5\n", "4:a, b|5!|"},
      {"d.csv", "prompt\nyes, please\n\"Emma\" is by whom?\n", "2:yes, please|3:\"Emma\" is by whom?|"},
      {"d.txt", "question\r\n\r\n[INST] b \r\n", "1:question|3:[INST] b|"},
      {"d.jsonl", "```json\n{\"prompt\":\"a,}\",\"x\":-Infinity,}\n```\n", "2:a,}|"},
      {"d.csv", "```csv\nprompt,max_tokens\na,1\nTotal,1\n```\n", "3:a|4!|"},
  };
  for (const auto& [file, bytes, expected] : cases) EXPECT_EQ(prompts_in(bytes, file), expected) << bytes;
}

TEST(DatasetRows, DoNotDependOnHowTheBytesAreSplit) {
  EXPECT_TRUE(rc::check([] {
    const auto letter = rc::gen::elementOf(std::string{"a \"\\,]}{["});
    const auto texts = *rc::gen::nonEmpty(
        rc::gen::container<std::vector<std::string>>(rc::gen::container<std::string>(letter)));
    const int layout = *rc::gen::inRange(0, 3);
    // The padding puts the end of the first buffer somewhere among the rows.
    const std::string padding(65'536 - *rc::gen::inRange<std::size_t>(30, 400), 'p');
    std::string bytes = std::array{"", "[", "prompt,id\n"}.at(static_cast<std::size_t>(layout));
    std::string expected;
    std::uint64_t line = layout == 2 ? 2 : 1;
    for (const std::string& tail : texts) {
      const std::string text = (expected.empty() ? padding : "x") + tail;
      std::string cell;
      for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
      bytes += layout == 2 ? '"' + cell + "\",1\r\n" : R"({"prompt":)" + json_string(text) + "}\n";
      if (layout == 1) bytes += &tail == &texts.back() ? "]" : ",";
      expected += std::to_string(line++) + ':' + text + '|';
    }
    const auto piece = *rc::gen::inRange<std::size_t>(1, 5000);
    RC_ASSERT(prompts_in(bytes, layout == 2 ? "d.csv" : "d.json", piece) == expected);
  }));
}

TEST(DatasetRows, AreRefusedPastTheLimits) {
  const std::string huge = R"({"prompt":")" + std::string(max_row_bytes, 'a') + "\"}";
  EXPECT_THAT(error_from([&] { raw_rows_in(huge, "d.json", 1U << 20U); }), HasSubstr("67,108,864 bytes"));
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + '1' + std::string(depth, ']');
  };
  EXPECT_TRUE(parse_json(nested(128)).is_list());
  EXPECT_THAT(error_from([&] { parse_json(nested(129)); }), HasSubstr("128 levels"));
  EXPECT_THAT(error_from([&] { parse_json(nested(100'000)); }), HasSubstr("128 levels"));
}

}  // namespace
}  // namespace inferometer::workload
