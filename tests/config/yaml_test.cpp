#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "config/check.hpp"
#include "config/writer.hpp"
#include "config/yaml_reader.hpp"
#include "support/errors.hpp"

namespace inferometer::config {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using Cases = std::vector<std::pair<std::string, std::string>>;

Node read_object(const std::string& yaml) {
  Findings findings;
  Node node = read_yaml(yaml, {.source = "a.yaml"}, findings);
  check_values(node, object("", ""), true, findings);
  findings.raise();
  return node;
}

std::string repeated(const std::string& text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

TEST(Yaml, ReadsVersion11AndJson) {
  const Cases cases{
      {"a: [yes, No, ON, off, y, 'no', ~, null, '']",
       R"({"a":[true,false,true,false,"y","no",null,null,""]})"},
      {"a: [1_000, 0x1F, 010, 0b11, -7, +7, 08, 1:30]", R"({"a":[1000,31,8,3,-7,7,"08",90]})"},
      {"a: [1.5, 1e3, .5, 1.0e-7, 2., 1.2.3, 1e, e1, inf]",
       R"({"a":[1.5,1000.0,0.5,1.0e-07,2.0,"1.2.3","1e","e1","inf"]})"},
      {"a: 18446744073709551616", R"({"a":18446744073709551616})"},
      {"a: [!!str 5, !!float 5, 2024-01-31]", R"({"a":["5",5.0,"2024-01-31"]})"},
      {"a: |\n  x\n  \ty\n", R"({"a":"x\n\ty\n"})"},
      {"a: &x {p: 1, q: 2}\nb: {q: 3, <<: *x}", R"({"a":{"p":1,"q":2},"b":{"q":3,"p":1}})"},
      {"a: {<<: [{p: 1}, {p: 2, q: 2}], '<<': 0}", R"({"a":{"<<":0,"p":1,"q":2}})"},
      {"a: 1\na: 2", R"({"a":2})"},
      {"---\na: 1\n---\n", R"({"a":1})"},
      {"{\n\t\"a\":{\"b\":\"\\ud83d\\ude00\\/\"},\n\t\"c\":[]\n}",
       "{\"a\":{\"b\":\"\U0001F600/\"},\"c\":[]}"},
      {"\xEF\xBB\xBF"
       "a: 1\r\nb: 2\rc: 3",
       R"({"a":1,"b":2,"c":3})"},
      {"\xFF\xFE"
       "a\0:\0 \0\xE9\0\r\0\n\0"s,
       "{\"a\":\"\u00e9\"}"},
      {"\0a\0:\0 \xD8\x3D\xDE\x00"s, "{\"a\":\"\U0001F600\"}"},
      {"a: 1 # caf\xE9", R"({"a":1})"},
      {"# only a comment", "null"},
  };
  for (const auto& [yaml, json] : cases) EXPECT_EQ(to_json(read_object(yaml)), json) << yaml;
}

TEST(Yaml, NamesTheLineOfWhatItCannotRead) {
  const Cases cases{
      {"a:\n\tb: 1", "a.yaml:2: error: this line is indented with a tab"},
      {"a: 1\nb: \u201Cx\u201D", "a.yaml:2: error: found a curly quote"},
      {"a:\n\u00A0\u00A0b: 1", "a.yaml:2: error: found a no-break"},
      {"a: \"x\nb: 1\n", "a quote is never closed"},
      {"a: caf\xE9", "a.yaml:1: error: found text that is not UTF-8"},
      {"a: 1\n\x04"
       "b: 2",
       "a.yaml:2: error: found a control character"},
      {"a: 1\n---\nb: 2", "a.yaml:3: error: found more after the end"},
      {",", "found more after the end"},
      {"a: [1, 2\nb: 3", "not valid YAML or JSON"},
      {"a:\u00A0b", "a.yaml:1: error: found a no-break"},
      {"a:\u00A0b\nc: 1", "no-break"},
      {"```yaml\na: 1\n```", "a.yaml:1: error: found a Markdown fence"},
      {"// note\n{}", "a.yaml:1: error: found a // comment"},
      {"a: {{ value }}", "a key must be text"},
      {"a: &x [*x]", "an alias is inside the block that it names"},
      {"a: {<<: 1}", "<< takes a block"},
      {"a: !!python/object/apply:os.getcwd []", "tag \"python/object/apply:os.getcwd\" cannot be read"},
      {"a: .nan", "a must be a JSON value"},
      {"a: " + repeated("[", 5000), "nesting is deeper than the limit of 100"},
  };
  for (const auto& test : cases)
    EXPECT_THAT(error_from([&] { read_object(test.first); }), HasSubstr(test.second));
}

TEST(Yaml, RefusesAliasesThatMultiply) {
  std::string yaml = "a: &a [1]\n";
  for (char name = 'b'; name <= 'z'; ++name) {
    yaml += name + ": &"s + name + " [" + repeated("*"s + static_cast<char>(name - 1) + " , ", 9) + "0]\n";
  }
  EXPECT_THAT(error_from([&] { read_object(yaml); }), HasSubstr("over the limit of 200,000 values"));
}

std::string arbitrary_text() {
  static const std::vector<std::string> pieces{"no", "null", "1",  "e3", ".",  ":", " ", "#", "-", "<<", "\"",
                                               "'",  "\\",   "\n", "\t", "0x", "_", "~", "*", "[", "a"};
  std::string text;
  for (int count = *rc::gen::inRange(0, 5); count > 0; --count) {
    if (*rc::gen::inRange(0, 4) == 0) {
      append_utf8(text, *rc::gen::elementOf(std::vector<char32_t>{0, 4, 0xD, 0x7F, 0x85, 0xA0, 0x201C, 0x2028,
                                                                  0xFEFF, 0x1F600}));
    } else {
      text += *rc::gen::elementOf(pieces);
    }
  }
  return text;
}

Node arbitrary_value(int depth, int form) {
  if (form == 0) return {};
  if (form == 1) return integer_node(*rc::gen::arbitrary<std::int64_t>());
  if (form == 2) return number_node(std::ldexp(*rc::gen::inRange(-999, 999), *rc::gen::inRange(0, 160) - 80));
  if (form <= 4 || depth == 0) return text_node(arbitrary_text());
  Node node{.kind = form == 5 ? Node::Kind::list : Node::Kind::map};
  for (int count = *rc::gen::inRange(node.is_map() ? 1 : 0, 5); count > 0; --count) {
    Node child = arbitrary_value(depth - 1, *rc::gen::resize(100, rc::gen::inRange(0, 7)));
    if (node.is_map()) child.key = arbitrary_text();
    node.put(std::move(child));
  }
  return node;
}

TEST(Yaml, ReadsBackWhatItWrites) {
  EXPECT_TRUE(rc::check([] {
    const Node value = arbitrary_value(3, 6);
    RC_ASSERT(to_json(read_object(to_yaml(value))) == to_json(value));
  }));
}

}  // namespace
}  // namespace inferometer::config
