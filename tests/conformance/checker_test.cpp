#include "conformance/checker.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <tuple>

namespace inferometer::conformance {
namespace {

using enum Conformance;
using enum ConstraintKind;
using testing::HasSubstr;

Conformance ended(ConstraintKind kind, const std::string& text, std::string_view reply) {
  return Checker{{kind, text}}.judge(reply, false).verdict;
}

Conformance cut(ConstraintKind kind, const std::string& text, std::string_view reply) {
  return Checker{{kind, text}}.judge(reply, true).verdict;
}

const std::string person =
    R"({"type": "object", "properties": {"pets": {"items": {"type": "string"}}}, "required": ["pets"]})";

TEST(Checker, CallsEveryPrefixOfAValidReplyTruncatedOnlyAtTheLimit) {
  const std::string reply = R"( {"pets": ["é\n\ud83d\ude00"], "n": [-1.5e+3, true, null]})";
  for (std::size_t size = 0; size < reply.size(); ++size) {
    EXPECT_EQ(cut(schema, person, reply.substr(0, size)), truncated) << size;
    EXPECT_EQ(ended(schema, person, reply.substr(0, size)), invalid) << size;
  }
  EXPECT_EQ(cut(schema, person, reply), valid);
  EXPECT_EQ(cut(schema, R"({"type": "integer", "minimum": 100})", "12"), truncated);
}

TEST(Checker, DoesNotExcuseOtherTextForMeetingTheLimit) {
  for (const char* reply :
       {"Once upon a", "\"Once upon a", "12", "[1, ", "```json\n{", "{}", "{\"pets\": []} and"})
    EXPECT_EQ(cut(schema, person, reply), invalid) << reply;
  EXPECT_EQ(ended(json, "", std::string{"{}\0x", 4}), invalid);
  EXPECT_EQ(ended(json, "", "[]"), invalid);
  EXPECT_EQ(ended(json, "", "{}\n"), valid);
}

TEST(Checker, SaysWhereAReplyIsWrong) {
  Checker checker{{schema, person}};
  EXPECT_THAT(checker.judge(R"({"pets": ["a", 1]})", false).problem, HasSubstr("at $[pets][1]: Value type"));
  EXPECT_THAT(checker.judge("{}", false).problem, HasSubstr("'pets'"));
  EXPECT_EQ(checker.judge("{,", false).problem, "the reply is not JSON from byte 2");
}

TEST(Checker, NeverCallsValidWhatItCouldNotCheck) {
  for (const char* text :
       {R"({"unevaluatedProperties": false})", R"({"$ref": "other.json"})", R"({"$dynamicRef": "#a"})",
        R"({"pattern": "("})", R"({"not": {"pattern": "("}})", R"({"minLength": "2"})", R"({"type": "text"})",
        R"({"$ref": "#/$defs/none"})", R"({"name": "n", "schema": {}})", "[]", "{"}) {
    Checker checker{{schema, text}};
    EXPECT_EQ(checker.judge(R"("a")", false).verdict, unchecked) << text;
    EXPECT_EQ(checker.gaps().size(), 1) << text;
  }
  EXPECT_EQ(ended(grammar, "root ::= <think>", "a"), unchecked);
  EXPECT_EQ(ended(schema, R"({"maximum": 9007199254740992})", "9007199254740993"), unchecked);
}

TEST(Checker, StillJudgesWhatAGapDoesNotTouch) {
  const std::string text = R"({"properties": {"a": {"pattern": "("}}, "required": ["b"]})";
  EXPECT_EQ(ended(schema, text, R"({"b": 1})"), valid);
  EXPECT_EQ(ended(schema, text, R"({"a": "x"})"), invalid);
  EXPECT_EQ(ended(schema, text, R"({"a": "x", "b": 1})"), unchecked);
}

TEST(Checker, GivesUpOnWhatWouldNotEnd) {
  EXPECT_EQ(ended(schema, R"({"$ref": "#"})", "1"), unchecked);
  const std::string doubling = R"({"allOf": [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}]})";
  EXPECT_EQ(ended(schema, doubling, std::string(40, '[') + std::string(40, ']')), unchecked);
  EXPECT_EQ(ended(schema, "{}", std::string(100'000, '[')), unchecked);
  EXPECT_EQ(ended(regex, "(a+)+[bc]", std::string(60, 'a') + "d"), unchecked);
  EXPECT_EQ(ended(schema, R"({"pattern": "^(a|b)*$"})", '"' + std::string(50'000, 'a') + '"'), valid);
}

TEST(Checker, ReadsNumbersAndLengthsAsTheStandardDoes) {
  EXPECT_EQ(ended(schema, R"({"multipleOf": 0.01})", "19.99"), valid);
  EXPECT_EQ(ended(schema, R"({"multipleOf": 0.01})", "19.995"), invalid);
  EXPECT_EQ(ended(schema, R"({"type": "integer", "minimum": 0})", "18446744073709551615"), valid);
  EXPECT_EQ(ended(schema, R"({"type": "integer"})", "1e-3"), invalid);
  EXPECT_EQ(ended(schema, R"({"maxLength": 1})", R"("\u0000ab")"), invalid);
}

TEST(Checker, KnowsTheCommonFormats) {
  const std::vector<std::tuple<std::string, std::string, std::string>> cases{
      {"date", "2024-02-29", "2023-02-29"},
      {"time", "23:59:59.5+01:00", "23:59:59"},
      {"date-time", "2024-01-31T00:00:00Z", "2024-01-31 00:00:00Z"},
      {"time", "15:59:60-08:00", "22:59:60Z"},
      {"email", "a@[192.0.2.1]", "a@[192.0.2.300]"},
      {"duration", "P1DT2H", "P1DT"},
      {"uuid", "123e4567-e89b-12d3-a456-426614174000", "123e4567"},
      {"ipv4", "192.0.2.1", "192.0.2.256"},
      {"ipv6", "2001:db8::1", "2001::db8::1"},
      {"hostname", "a-1.example", "-a.example"},
      {"email", "a.b+c@mail.example", "a..b@mail.example"},
      {"uri-reference", "../a:b", "1:b"},
      {"iri", "https://example.com/é", "é"},
      {"idn-email", "é@mail.example", "é"},
      {"uri-template", "/a{?b,c:3}", "/a{b"},
      {"json-pointer", "/a~1b", "/a~2"},
      {"relative-json-pointer", "1#", "01/a"},
      {"regex", "(a|b)+", "(a"},
      {"byte", "YQ==", "YQ="},
      {"uri", "https://example.com/a%20b?c#d", "/a b"}};
  for (const auto& [name, good, bad] : cases) {
    const std::string text = R"({"format": ")" + name + "\"}";
    EXPECT_EQ(ended(schema, text, '"' + good + '"'), valid) << good;
    EXPECT_EQ(ended(schema, text, '"' + bad + '"'), invalid) << bad;
  }
  EXPECT_EQ(ended(schema, R"({"format": "iban"})", R"("a")"), valid);
}

TEST(Checker, FollowsIdsAndAnchorsAndReadsSiblingsByTheDraft) {
  for (
      const char* text :
      {R"({"$ref": "#n", "$defs": {"a": {"$anchor": "n", "minimum": 2}}})",
       R"({"$id": "https://a.example/b/c", "$ref": "../d#/$defs/e", "$defs": {"d": {"$id": "/d", "$defs": {"e": {"minimum": 2}}}}})",
       R"({"$ref": "urn:a:b", "$defs": {"a": {"$id": "urn:a:b", "$ref": "#/$defs/a", "$defs": {"a": {"minimum": 2}}}}})",
       R"({"$ref": "#/$defs/a", "minimum": 2, "$defs": {"a": {}}})",
       R"({"$schema": "http://json-schema.org/draft-04/schema#", "$ref": "#n", "minimum": 3, "definitions": {"a": {"id": "#n", "minimum": 2}}})"}) {
    EXPECT_EQ(ended(schema, text, "2"), valid) << text;
    EXPECT_EQ(ended(schema, text, "1"), invalid) << text;
  }
}

TEST(Checker, PassesOverTheKeywordsOfOtherDrafts) {
  const std::string draft7 = R"({"$schema": "http://json-schema.org/draft-07/schema#", )";
  const std::string tuple = draft7 + R"("prefixItems": [{"type": "string"}], "items": {"type": "integer"}})";
  EXPECT_EQ(ended(schema, tuple, R"(["a"])"), invalid);
  EXPECT_EQ(ended(schema, tuple, "[1]"), valid);
  EXPECT_EQ(ended(schema, R"({"items": )" + tuple + "}", R"([["a"]])"), invalid);
  EXPECT_EQ(ended(schema, draft7 + R"("contains": {}, "minContains": 0})", "[]"), invalid);
  EXPECT_EQ(ended(schema, draft7 + R"("not": {"dependentRequired": {"a": ["b"]}}})", R"({"a": 1})"), invalid);
}

TEST(Checker, HoldsTheWholeReplyToARegexOrAChoice) {
  EXPECT_EQ(ended(regex, "a|ab", "ab"), valid);
  EXPECT_EQ(ended(regex, R"([a-z]{,3}\{,2}[{,1}])", "ab{,2},"), valid);
  EXPECT_EQ(ended(regex, "[a-z]{,3}", "abcd"), invalid);
  EXPECT_EQ(ended(regex, R"([\w-.]{3}[.-\d])", "a-.-"), valid);
  EXPECT_EQ(ended(regex, R"(\d{3})", "123\n"), invalid);
  EXPECT_EQ(ended(regex, R"(\d{3})", "12"), invalid);
  EXPECT_EQ(cut(regex, R"(\d{3})", "12"), truncated);
  EXPECT_EQ(cut(regex, R"(\d{3})", "x1"), invalid);
  EXPECT_EQ(ended(regex, R"(\w\u00e9)", "ñé"), valid);
  EXPECT_EQ(cut(regex, "aé", "a\uFFFD"), truncated);
  EXPECT_TRUE(Checker({regex, "a)(b"}).gaps().at(0).is_mistake);

  const std::string answers = R"(["yes", "no"])";
  EXPECT_EQ(ended(choice, answers, "no"), valid);
  EXPECT_EQ(ended(choice, answers, " no"), invalid);
  EXPECT_EQ(ended(choice, answers, "ye"), invalid);
  EXPECT_EQ(cut(choice, answers, "ye"), truncated);
  EXPECT_EQ(cut(choice, answers, "yes, and"), invalid);
}

}  // namespace
}  // namespace inferometer::conformance
