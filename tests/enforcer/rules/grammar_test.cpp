#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "conformance/checker.hpp"
#include "enforcer/rules/rule_machine.hpp"
#include "enforcer/walks.hpp"

// The enforcer and the checker share no code, so most cases are put to both.
namespace inferometer {
namespace {

using conformance::Checker;
using testing::HasSubstr;

Matcher matcher_of(const std::string& grammar) {
  return {awkward_vocabulary().index, Constraint::grammar(grammar)};
}

Checker checker_of(const std::string& grammar) { return Checker{{ConstraintKind::grammar, grammar}}; }

bool takes_all(Matcher& matcher, std::string_view text) {
  return std::ranges::all_of(text, [&](unsigned char byte) { return matcher.accept(byte); });
}

std::string refusal_of(const std::string& grammar) {
  try {
    Constraint::grammar(grammar);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

std::string times(std::size_t count, std::string_view part) {
  std::string text;
  for (; count > 0; --count) text += part;
  return text;
}

void expect_language(const std::string& grammar, const std::vector<std::string>& members,
                     const std::vector<std::string>& others) {
  SCOPED_TRACE(grammar);
  const Matcher start = matcher_of(grammar);
  Checker checker = checker_of(grammar);
  for (const auto* texts : {&members, &others}) {
    for (const std::string& text : *texts) {
      Matcher matcher = start;
      EXPECT_EQ(takes_all(matcher, text) && matcher.may_end(), texts == &members) << text;
      EXPECT_EQ(checker.judge(text, false).verdict,
                texts == &members ? Conformance::valid : Conformance::invalid)
          << text;
    }
  }
  for (Seed seed = 0; seed < 5; ++seed) {
    const std::string text = walk(awkward_vocabulary(), start, 12, Rng{seed});
    EXPECT_EQ(checker.judge(text, false).verdict, Conformance::valid) << text;
  }
}

TEST(Grammars, RecurseOnAnySide) {
  expect_language(R"x(root ::= root "+" root | "(" root ")" | [0-9])x", {"1", "1+2+3", "((1)+2)"},
                  {"", "1+", "(1", "12"});
  expect_language("root ::= a \"x\" | \"y\"\na ::= e root \"z\"\ne ::= \"\" | \"e\"", {"y", "yzx", "eyzxzx"},
                  {"ey", "eeyzx"});
  expect_language(R"(root ::= "a" root "a" | "b" root "b" |)", {"", "abba", "aaaa"}, {"a", "ab", "aba"});
  expect_language("root ::= root root | root | \"a\" | ()", {"", "aaa"}, {"b"});
}

TEST(Grammars, ReadGbnfAsPeopleSaveIt) {
  expect_language(
      "\xEF\xBB\xBF# a ::= b\r\nroot ::=\r\n  my-item_1{2, 3} # more\r\n  | a.b .\r\n"
      "my-item_1 ::= [#-]\r\na.b[capture=\"x\"] ::= \"#\" \"!\" (=.)",
      {"#-", "---", "#!\n", "#!😀"}, {"#", "----", "#!"});
  expect_language(R"(root ::= "\x41\u00e9\U0001F600\n\"\\" [^\]a-c\u4e00-\u9fff] [^]?)",
                  {"Aé😀\n\"\\d", "Aé😀\n\"\\é日"},
                  {"Aé😀\n\"\\]", "Aé😀\n\"\\日", "Aé😀\n\"\\\xED\xA0\x80"});
  expect_language(R"(root ::= ("ab"{2}){2,} "c"{0} Regex("\\d{2}|x.", flags="i"))",
                  {"abababab12", "ababababababXy"}, {"abab12", "ababababx\n", "ababababc12"});
}

TEST(Grammars, ReadLark) {
  expect_language(R"(// A list.
%import common (INT, WS)
%import common.ESCAPED_STRING -> TEXT
%ignore WS
?start: "list"i [item ("," item)~0..2] -> items
      | PAIR
item: INT | TEXT | /[a-c]+\/x/i
PAIR: "α".."γ" "\ud83d\ude00"
)",
                  {"LiSt", "list 12 ,\n\"a\\\"\", aB/X ", "β😀"},
                  {" list", "list 1 2", "list 1,2,3,4", "β 😀"});
  expect_language("%grammar_options {\"allow_initial_skip\": true}\n%ignore \" \"\nstart: \"a\"{,2}",
                  {" a a", " "}, {"aaa"});
}

TEST(Grammars, ReadRarerSpellings) {
  expect_language(R"(start: "\x41B")", {"AB"}, {"A"});
  for (const char* other_dialect : {"start: 'a'", "start: a::0\na::_: \"a\""})
    EXPECT_FALSE(checker_of(other_dialect).gaps().at(0).is_mistake) << other_dialect;
  expect_language(R"(root ::= "a"{2, -1})", {"aa", "aaa"}, {"a"});
  expect_language(R"(start: /\u{1F600}[\u00e9\u{41}]\\u/)", {"😀é\\u", "😀A\\u"}, {"😀u\\u"});
  expect_language(R"(%grammar_options {"no_forcing": false, "allow_initial_skip": true}
%ignore " "
start: "a")",
                  {" a"}, {" "});
}

TEST(Grammars, SayWhereAMistakeIs) {
  for (const auto& [grammar, place] : std::vector<std::pair<std::string, std::string>>{
           {"root ::= \"é\" item", "line 1, column 14"},
           {"root ::= a\na ::= (\"x\"\nb ::= \"y\"", "line 2, column 7"},
           {"root ::= \"x", "line 1, column 10"},
           {"root ::= [a", "line 1, column 10"},
           {"root ::= [z-a]", "line 1, column 11"},
           {"root ::= [\\d]", "line 1, column 11"},
           {R"(root ::= "\u12")", "line 1, column 13"},
           {"root ::= \"a\"{x}", "line 1, column 13"},
           {"root ::= \"a\"{3,2}", "backwards"},
           {"root ::= 'a'", "line 1, column 10"},
           {"root ::= \"a\")", "line 1, column 13"},
           {"root ::= \"\xFF\"", "UTF-8"},
           {"top ::= \"a\"", "\"root\""},
           {"root ::= root \"a\"", "recursive rule"},
           {"root = \"a\"", "line 1, column 6"},
           {"start: a\na: \"x\"\na: \"y\"", "line 3, column 1"},
           {"start: /(a/", "line 1, column 8"},
           {"", "\"start\""}}) {
    EXPECT_THAT(refusal_of(grammar), HasSubstr(place)) << grammar;
    const Checker checker = checker_of(grammar);
    ASSERT_EQ(checker.gaps().size(), 1) << grammar;
    EXPECT_TRUE(checker.gaps()[0].is_mistake) << grammar;
    EXPECT_THAT(checker.gaps()[0].problem, HasSubstr(place)) << grammar;
  }
}

TEST(Grammars, RefuseByNameWhatOnlySomeServerCanRead) {
  for (const auto& [grammar, name] :
       std::vector<std::pair<std::string, std::string>>{{"root ::= <think> .*", "token"},
                                                        {"root ::= Token(1)", "Token"},
                                                        {"root[lazy] ::= .*", "lazy"},
                                                        {R"(root ::= "\x41B")", "xgrammar"},
                                                        {"start: %json {}", "%json"},
                                                        {"%llguidance {}\nstart: \"a\"", "%llguidance"},
                                                        {"root ::= " + times(100'000, "("), "nest"},
                                                        {"root ::= \"a\"{0,99999999999}", "repeats"}}) {
    EXPECT_THAT(refusal_of(grammar), HasSubstr(name));
    Checker checker = checker_of(grammar);
    EXPECT_EQ(checker.judge("a", false).verdict, Conformance::unchecked);
    EXPECT_FALSE(checker.gaps().at(0).is_mistake);
    EXPECT_THAT(checker.gaps().at(0).problem, HasSubstr(name));
  }
  EXPECT_THAT(refusal_of("root ::= ((\"a\"{999}){999}){999}"), HasSubstr("shortest output"));
  EXPECT_THAT(refusal_of("root ::= " + times(9, ".{0,100000}")), HasSubstr("800,000 parts"));
}

TEST(Grammars, NeverEnterARuleThatCannotEnd) {
  const std::string grammar = "root ::= \"a\" loop | \"b\" | \"c\" []\nloop ::= \"a\" loop";
  EXPECT_THAT(awkward_vocabulary().allowed(matcher_of(grammar)), testing::ElementsAre('b'));
  EXPECT_EQ(checker_of(grammar).judge("aa", true).verdict, Conformance::invalid);
}

TEST(Grammars, RecogniseEqualPositions) {
  for (const char* grammar :
       {"root ::= [a-z] root |", "root ::= root [a-z] |", "root ::= (w \" \"?)*\nw ::= .+",
        "root ::= root root | [a-z]", "root ::= [a-z] more\nmore ::= root?"}) {
    const enforcer::RuleSet rules{grammar};
    const auto machine = enforcer::make_rule_machine(rules);
    const auto level = machine->after(machine->after(machine->start(), 'a'), 'b');
    EXPECT_EQ(machine->after(level, 'c'), level) << grammar;
  }
}

TEST(Grammars, KnowFreeText) {
  const auto run_of = [](const char* grammar) {
    const enforcer::RuleSet rules{grammar};
    const auto machine = enforcer::make_rule_machine(rules);
    const enforcer::PlainRun run = machine->plain_run(machine->start());
    return std::pair{run.length, run.exact};
  };
  EXPECT_EQ(run_of(R"(root ::= ([^"\\\x7F\x00-\x1F] | "\\n")* "\"")").first, enforcer::none);
  EXPECT_EQ(run_of(R"(root ::= [^\n]{0,7} "\n")"), std::pair(7U, true));
  EXPECT_EQ(run_of(R"(root ::= [^\n]{0,7} "!")"), std::pair(7U, false));
}

TEST(Grammars, TakeLongRepliesAndLongChainsOfRules) {
  const std::string deep = times(20'000, "(") + times(20'000, ")");
  expect_language(R"x(root ::= ("(" root ")")?)x", {deep}, {deep + ')'});
  expect_language("root ::= [ab] root |", {times(100'000, "a")}, {});
  expect_language("root ::= [ab]{0,30000}", {times(30'000, "a")}, {times(30'001, "a")});
  std::string chain = "root ::= r0\nr20000 ::= \"a\"\n";
  for (int i = 0; i < 20'000; ++i) chain += fmt::format("r{} ::= r{}\n", i, i + 1);
  expect_language(chain, {"a"}, {"aa"});
  EXPECT_EQ(checker_of("root ::= root root | \"a\"").judge(times(100'000, "a"), false).verdict,
            Conformance::unchecked);
}

TEST(Grammars, RefuseAnOutputWithTooManyReadings) {
  Matcher matcher = matcher_of("root ::= part{0,99} \"!\"\npart ::= \"a\" (\"a\"?){50000}");
  EXPECT_THROW(takes_all(matcher, times(99, "a")), std::runtime_error);
  EXPECT_TRUE(takes_all(matcher, "!") && matcher.may_end());
}

TEST(Grammars, CallAPrefixTruncatedOnlyAtTheLimit) {
  Checker checker = checker_of(R"(root ::= "a日本")");
  EXPECT_EQ(checker.judge("", true).verdict, Conformance::truncated);
  EXPECT_EQ(checker.judge("a\uFFFD", true).verdict, Conformance::truncated);
  EXPECT_EQ(checker.judge("a日本", true).verdict, Conformance::valid);
  EXPECT_EQ(checker.judge("a日", false).problem, "the reply ends before the grammar is complete");
  EXPECT_EQ(checker.judge("a日x", true).problem, "the reply leaves the grammar at byte 5");
}

TEST(Grammars, Version1StillLoads) {
  const std::string saved = read_file("tests/fixtures/enforcer-v1/grammar", 1U << 20U);
  const Constraint constraint = Constraint::load(saved);
  Matcher matcher{awkward_vocabulary().index, constraint};
  ASSERT_TRUE(takes_all(matcher, "((1+"));
  const Constraint again = Constraint::load(constraint.save());
  EXPECT_EQ(Matcher::load(awkward_vocabulary().index, again, matcher.save()).bytes_to_finish(), 3);
  EXPECT_THROW(Constraint::load(saved.substr(0, saved.size() - 1)), std::runtime_error);
}

std::string random_body(Rng& rng, bool lark, int depth) {
  constexpr std::array gbnf_items{"r0",    "r1",     "r2",   "r0",   "r1",  "\"a\"",
                                  "\"b\"", "\"aé\"", "\"\"", "[ab]", "[^a]"};
  constexpr std::array lark_items{"r0",    "r1", "r2",     "r0",     "r1",    "\"a\"",
                                  "\"b\"", "T",  "/a*é?/", "/[ab]/", "/[^a]/"};
  constexpr std::array counts{"*", "+", "?", "{2}", "{0,2}", "{2,}", "{1,3}", "{0}"};
  std::string body;
  for (auto branches = 1 + rng.below(3); branches > 0; --branches) {
    for (auto items = rng.below(8) == 0 ? 0 : 1 + rng.below(3); items > 0; --items) {
      body += depth > 0 && rng.below(6) == 0
                  ? '(' + random_body(rng, lark, depth - 1) + ')'
                  : (lark ? lark_items : gbnf_items).at(rng.below(gbnf_items.size()));
      if (rng.below(5) == 0) body += counts.at(rng.below(counts.size()));
      body += ' ';
    }
    if (branches > 1) body += "| ";
  }
  return body;
}

// On `text`, and on all that add up to `more` characters to it.
void expect_agreement(const Matcher& matcher, Checker& checker, const std::string& text, int more) {
  ASSERT_EQ(checker.judge(text, true).verdict,
            matcher.may_end() ? Conformance::valid : Conformance::truncated)
      << text;
  ASSERT_EQ(matcher.may_end(), matcher.bytes_to_finish() == 0) << text;
  if (more == 0) return;
  for (const char* character : {"a", "b", "é"}) {
    if (Matcher next = matcher; takes_all(next, character)) {
      ASSERT_LE(matcher.bytes_to_finish(), next.bytes_to_finish() + std::string_view{character}.size());
      expect_agreement(next, checker, text + character, more - 1);
    } else {
      ASSERT_EQ(checker.judge(text + character, true).verdict, Conformance::invalid) << text << character;
    }
  }
}

TEST(Grammars, TheEnforcerAndTheCheckerAgreeOnRandomOnes) {
  int compared = 0;
  for (Seed seed = 0; seed < 300 && !HasFailure(); ++seed) {
    Rng rng{seed};
    const bool lark = seed % 3 == 0;
    std::string grammar = lark ? "start: r0\nT: \"a\" \"b\"+\n" : "root ::= r0\n";
    if (seed % 6 == 0) grammar += "%ignore \"é\"\n";
    for (int rule = 0; rule < 3; ++rule)
      grammar += fmt::format("r{}{} {}\n", rule, lark ? ":" : " ::=", random_body(rng, lark, 2));
    SCOPED_TRACE(grammar);
    Checker checker = checker_of(grammar);
    if (!checker.gaps().empty()) {
      EXPECT_THAT(refusal_of(grammar), HasSubstr("no output fits"));
      continue;
    }
    const Matcher start = matcher_of(grammar);
    expect_agreement(start, checker, "", 4);
    const std::string text = walk(awkward_vocabulary(), start, 8, rng);
    EXPECT_EQ(checker.judge(text, false).verdict, Conformance::valid) << text;
    ++compared;
  }
  EXPECT_GT(compared, 200);
}

}  // namespace
}  // namespace inferometer
