#include "inferometer/enforcer.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <thread>

#include "base/file.hpp"
#include "enforcer/walks.hpp"
#include "support/errors.hpp"
#include "tokenizer/builtin.hpp"

namespace inferometer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Texts = std::vector<std::string>;

const TestVocabulary& vocabulary = awkward_vocabulary();

bool feed(Matcher& matcher, std::string_view text) {
  return std::ranges::all_of(text,
                             [&](char byte) { return matcher.accept(static_cast<unsigned char>(byte)); });
}

Matcher after(const Constraint& constraint, std::string_view text) {
  Matcher matcher{vocabulary.index, constraint};
  EXPECT_TRUE(feed(matcher, text)) << text;
  return matcher;
}

void expect_only(const Constraint& constraint, const Texts& good, const Texts& bad) {
  for (const std::string& text : good) EXPECT_TRUE(after(constraint, text).may_end()) << text;
  for (const std::string& text : bad) {
    Matcher matcher{vocabulary.index, constraint};
    EXPECT_FALSE(feed(matcher, text) && matcher.may_end()) << text;
  }
}

void expect_schema(const std::string& schema, const Texts& good, const Texts& bad,
                   const JsonOptions& options = {}) {
  SCOPED_TRACE(schema);
  expect_only(Constraint::json_schema(schema, options), good, bad);
}

std::string repeated(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

TEST(Matcher, AllowsTheTokensThatKeepAChoiceOpen) {
  const TestVocabulary small{{"y", "ye", "yes", "es", "s", "n", "no", "yo", "</s>"}, 8};
  Matcher matcher{small.index, Constraint::choice(Texts{"yes", "no"})};
  EXPECT_THAT(small.allowed(matcher), ElementsAre(0, 1, 2, 5, 6));
  EXPECT_THAT(*matcher.shortest_finish(), ElementsAre(6));
  for (const TokenId refused : {7U, 8U, 99U}) EXPECT_FALSE(matcher.accept(refused));
  ASSERT_TRUE(matcher.accept(0));
  EXPECT_THAT(small.allowed(matcher), ElementsAre(3));
  EXPECT_FALSE(matcher.may_end());
  ASSERT_TRUE(matcher.accept(3));
  EXPECT_THAT(small.allowed(matcher), ElementsAre(8));
}

TEST(Matcher, OnlyAnEndTokenFollowsAnEndToken) {
  Matcher matcher = after(Constraint::regex("a+"), "a");
  ASSERT_TRUE(matcher.accept(vocabulary.end));
  EXPECT_THAT(vocabulary.allowed(matcher), ElementsAre(vocabulary.end));
  EXPECT_FALSE(matcher.accept('a'));
}

TEST(Matcher, ClearsThePaddingOfAMaskAndRefusesAShortOne) {
  const Matcher matcher = after(Constraint::any_json(), "\"");
  std::vector<std::uint32_t> mask(vocabulary.index.mask_words() + 1, ~0U);
  matcher.fill_mask(mask);
  EXPECT_EQ(mask.back(), 0);
  EXPECT_THAT(error_from([&] { matcher.fill_mask(std::span{mask}.first(2)); }), HasSubstr("too small"));
}

TEST(Matcher, NeverAllowsASpecialTokenAsText) {
  const TokenIndex index{tokenizer::builtin(), {0}};
  Matcher matcher{index, Constraint::regex(".+")};
  EXPECT_FALSE(matcher.accept(0));
  EXPECT_FALSE(matcher.accept(1));
  EXPECT_TRUE(matcher.accept(2 + 'a'));
  EXPECT_TRUE(matcher.accept(0));
}

TEST(Matcher, HasNoFinishThatTheVocabularyCannotSpell) {
  const TestVocabulary small{{"a", ""}, 1};
  EXPECT_EQ(Matcher(small.index, Constraint::regex("ab")).shortest_finish(), std::nullopt);
}

TEST(Matcher, TakesACharacterInPiecesOnlyIfItCanBeFinished) {
  const Constraint letter = Constraint::regex("[é日]");
  EXPECT_THAT(vocabulary.allowed(after(letter, "\xC3")), ElementsAre(0xA9));
  expect_only(letter, {"é", "日"}, {"\xC3", "è"});
  expect_only(Constraint::regex("(?s).*"), {"😀", "\xEF\xBF\xBF"},
              {"\xC0\x80", "\xE0\x80\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\x80"});
}

TEST(Matcher, CopiesGoTheirOwnWaysOnAnyThread) {
  const Constraint any = Constraint::any_json();
  const Matcher start = after(any, "[{");
  Texts found(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(found.size());
    for (std::size_t i = 0; i < found.size(); ++i) {
      threads.emplace_back([&, i] { found[i] = walk(vocabulary, start, 200, Rng{i}); });
    }
  }
  for (std::size_t i = 0; i < found.size(); ++i)
    EXPECT_EQ(found[i], walk(vocabulary, after(any, "[{"), 200, Rng{i}));
}

TEST(Matcher, NestsToAnyDepth) {
  const Matcher early = after(Constraint::any_json(), "[[");
  const std::vector<TokenId> before = vocabulary.allowed(early);
  Matcher deep = early;
  ASSERT_TRUE(feed(deep, std::string(100'000, '[')));
  EXPECT_EQ(deep.bytes_to_finish(), 100'002);
  EXPECT_EQ(vocabulary.allowed(early), before);
}

TEST(Schema, AnyJsonIsExactlyJson) {
  expect_only(
      Constraint::any_json(),
      {"0", "-1.5e+3", " null ", R"("\u00e9\ud83d\ude00\/")", R"({"a":[1,{"":true}],"b":{}})"},
      {"", "01", "1.", "+1", "[1,]", R"({"a":1,})", "{a:1}", "\"\n\"", R"("\x")", R"("\ud83d")", "1 2"});
}

TEST(Schema, Numbers) {
  expect_schema(R"({"type":"integer"})", {"-12"}, {"1e-3", "1.5"});
  expect_schema(R"({"type":"integer","minimum":-5,"exclusiveMaximum":120,"multipleOf":5})",
                {"-5", "0", "115"}, {"-10", "120", "7", "1000"});
  expect_schema(R"({"type":"number","exclusiveMinimum":0,"maximum":2.5})", {"0.001", "2", "2.50"},
                {"0", "0.0", "-0.1", "2.51", "1e9"});
  expect_schema(R"({"type":"integer","minimum":1,"exclusiveMinimum":true})", {"2"}, {"1"});
  expect_schema(R"({"type":"integer","maximum":18446744073709551615})", {"18446744073709551615"},
                {"18446744073709551616"});
}

TEST(Schema, Strings) {
  expect_schema(R"({"type":"string","minLength":2,"maxLength":2})", {R"("é😀")", R"("\n\ud83d\ude00")"},
                {R"("é")", R"("abc")"});
  expect_schema(R"({"type":"string","pattern":"b\"","maxLength":3})", {R"("ab\"")", R"("\u0062\"c")"},
                {R"("ab")", R"("aab\"")"});
  expect_schema(R"({"type":"string","format":"date"})", {R"("2024-02-29")", R"("2000-02-29")"},
                {R"("2023-02-29")", R"("1900-02-29")", R"("2024-04-31")"});
  expect_schema(R"({"enum":["a",1,null,{"b":[2]}]})", {R"("a")", "1", "null", R"({"b": [2]})"},
                {"2", R"({"b":[]})"});
}

TEST(Schema, ArraysObjectsAndReferences) {
  expect_schema(R"({"type":"array","prefixItems":[{"const":1},{"type":"null"}],"items":false,"minItems":1})",
                {"[1]", "[1,null]"}, {"[]", "[null]", "[1,null,1]"});
  expect_schema(R"({"properties":{"a":{"const":1},"next":{"$ref":"#"}},"required":["a"]})",
                {R"({"next":{"a":1,"next":{"a":1}},"a":1})"}, {R"({"a":1,"next":{}})", R"({"a":1,"a":1})"});
  expect_schema(R"({"properties":{"a":{"const":1}},"additionalProperties":{"const":2}})",
                {R"({"ab":2,"a":1})"}, {R"({"a":2})", R"({"\u0061":2})"});
  expect_schema(R"({"properties":{"a":{},"b":{}},"oneOf":[{"required":["a"]},{"required":["b"]}]})",
                {R"({"a":1})", R"({"b":1})"}, {"{}", R"({"a":1,"b":1})"});
}

TEST(Schema, MultiplesAreOfDecimals) {
  expect_schema(R"({"type":"number","multipleOf":0.01})", {"19.99", "-0.07", "3", "1.500"},
                {"0.001", "1e-3"});
  expect_schema(R"({"type":"integer","multipleOf":2.5})", {"5", "0"}, {"2.5", "2"});
  expect_schema(R"({"type":"number","multipleOf":5})", {"10.0"}, {"10.5"});
  expect_schema(R"({"enum":[0.3,0.35],"multipleOf":0.1})", {"0.3"}, {"0.35"});
  expect_schema(R"({"type":"number","not":{"type":"integer"}})", {"1.5"},
                {"1", "1.0", "1e2", "1.00000000000000000001"});
  expect_schema(R"({"type":"number","minimum":0,"maximum":1})", {"1e-05"}, {"-1e-05", "1e+16"});
}

TEST(Schema, KeysByPatternNameAndCount) {
  expect_schema(
      R"({"properties":{"xa":{"minimum":2}},"patternProperties":{"^x":{"type":"integer"},"y$":{"maximum":5}},
                    "additionalProperties":{"type":"null"}})",
      {R"({"xa":2,"xy":5,"x":9,"y":"","b":null})"},
      {R"({"xa":1})", R"({"xa":2.5})", R"({"xy":6})", R"({"b":1})", R"({"\u0078":null})"});
  expect_schema(R"({"propertyNames":{"maxLength":2,"not":{"const":"a"}}})", {R"({"ab":1,"":2})"},
                {R"({"a":1})", R"({"abc":1})"});
  expect_schema(R"({"propertyNames":{"enum":["a","b"]},"minProperties":2})", {R"({"b":1,"a":1})"},
                {R"({"a":1})", R"({"a":1,"a":1})"});
  expect_schema(R"({"minProperties":1,"maxProperties":2})", {R"({"a":1})", R"({"a":1,"b":1})"},
                {"{}", R"({"a":1,"b":1,"c":1})"});
  // The last place is kept for the required key.
  Matcher full = after(Constraint::json_schema(R"({"required":["z"],"maxProperties":2})"), R"({"a":1,")");
  EXPECT_FALSE(full.accept('b'));
}

TEST(Schema, NegationsConditionsAndDependencies) {
  expect_schema(R"({"not":{"enum":[1,"a",null,[2]]}})", {"2", "1.5", R"("ab")", "[]", "[2,2]", "true"},
                {"1", "1.0", R"("a")", "null", "[2]"});
  expect_schema(R"({"oneOf":[{"type":"integer"},{"minimum":2}]})", {"1", "2.5", "null"}, {"2", "1.5"});
  expect_schema(R"({"properties":{"a":{},"b":{}},"if":{"properties":{"a":{"const":1}},"required":["a"]},
                    "then":{"required":["b"]},"else":{"properties":{"b":false}}})",
                {R"({"b":0,"a":1})", R"({"a":2})", "{}"}, {R"({"a":1})", R"({"b":0,"a":2})"});
  expect_schema(R"({"dependencies":{"a":["b"],"b":{"maxProperties":2}}})", {R"({"a":1,"b":1})", R"({"c":1})"},
                {R"({"a":1})", R"({"b":1,"c":1,"d":1})"});
  // Python's "$" and "\d" match more than ECMA's.
  expect_schema(R"({"not":{"pattern":"^\\d$"}})", {R"("a")", R"("日")"}, {R"("1")", R"("1\n")", R"("٣")"});
  // This is an address, though not of a form that is ever produced.
  expect_schema(R"({"enum":["a@[192.0.2.1]","b"],"not":{"format":"email"}})", {R"("b")"},
                {R"("a@[192.0.2.1]")"});
  expect_schema(R"({"oneOf":[{"const":"a@[192.0.2.1]"},{"format":"email"}]})", {}, {R"("a@[192.0.2.1]")"});
}

TEST(Schema, AKeyGivenTwiceCannotUndoANegation) {
  expect_schema(R"({"not":{"additionalProperties":{"type":"null"}}})", {R"({"a":null,"b":1,"c":2})"},
                {"{}", R"({"a":null})", R"({"a":1,"a":null})"});
}

TEST(Schema, UniqueAndContainedItems) {
  expect_schema(R"({"items":{"enum":["a","b",1,1.0]},"uniqueItems":true,"minItems":2})", {R"(["b",1,"a"])"},
                {R"(["a"])", R"(["a","\u0061"])", "[1,1.0]"});
  expect_schema(R"({"items":{"type":"integer","minimum":1,"maximum":12},"uniqueItems":true})", {"[1,12,2]"},
                {"[12,1,12]", "[0]"});
  expect_schema(R"({"contains":{"const":1},"minContains":2,"maxContains":3})", {"[0,1,1,0]", "[1,1,1]"},
                {"[]", "[1,0]", "[1,1,1,1]"});
  Matcher full = after(Constraint::json_schema(R"({"contains":{"const":1},"maxItems":2})"), "[0,");
  EXPECT_FALSE(full.accept('0'));
}

TEST(Schema, DistinctStrings) {
  const std::string any = R"({"type":"array","items":{"type":"string"},"uniqueItems":true})";
  expect_schema(any, {R"(["a","ab","","b"])"},
                {R"(["a","b","a"])", R"(["",""])", R"(["é😀","\u00E9\ud83d\ude00"])"});
  const TestVocabulary small{{"[\"a", "\"", R"(","a")", R"(","b")", ""}, 4};
  Matcher matcher{small.index, Constraint::json_schema(any)};
  ASSERT_TRUE(matcher.accept(0));
  EXPECT_THAT(small.allowed(matcher), ElementsAre(1, 3));
  const Constraint runs =
      Constraint::load(Constraint::json_schema(
                           R"({"items":{"type":"string","pattern":"^a+$"},"uniqueItems":true,"minItems":4})")
                           .save());
  EXPECT_EQ(after(runs, R"(["a","aaa","aa",)").bytes_to_finish(), 7);
  for (Seed seed = 0; seed < 30; ++seed) walk(vocabulary, after(runs, "["), seed, Rng{seed});
}

// This outgrows the cache several times.
std::string set_of(std::string_view items, int least = 0) {
  return fmt::format(R"({{"type":"array","uniqueItems":true,"items":{},"minItems":{}}})", items, least);
}

TEST(Schema, DistinctIntegersAndStringsThatCanRunOut) {
  const std::string integer = R"({"type":"integer"})";
  const std::string date = R"({"type":"string","format":"date"})";
  const std::string few = R"({"type":"string","pattern":"^[ab]{1,2}$"})";
  expect_schema(set_of(integer), {"[1,12, 0 ,-1]"}, {"[1,12,1]", "[7 ,7 ]", "[0,0]", "[0,-0]"});
  expect_schema(set_of(date), {R"(["2024-01-30","2024-01-31"])"}, {R"(["2024-01-30","2024-01-3\u0030"])"});
  EXPECT_THAT(error_from([&] { Constraint::json_schema(set_of(few, 7)); }), HasSubstr("no output"));
  for (const std::string& schema : {set_of(integer, 12), set_of(date, 3), set_of(few, 6), set_of(few),
                                    set_of(R"({"type":"string","format":"uuid"})", 2)}) {
    const Constraint constraint = Constraint::load(Constraint::json_schema(schema).save());
    for (Seed seed = 0; seed < 20; ++seed) walk(vocabulary, after(constraint, "["), 5 * seed, Rng{seed});
  }
}

TEST(Schema, ManyDistinctStringsNeedFewBytesEach) {
  EXPECT_LT(after(Constraint::json_schema(set_of(R"({"type":"string"})", 1000)), "").bytes_to_finish(),
            10'000);
}

TEST(Schema, TooManyAlternativesAreRefusedWithTheirPlace) {
  std::string pairs = R"("a":["b"])";
  for (int i = 0; i < 10; ++i) pairs += fmt::format(R"(,"a{0}":["b{0}"])", i);
  EXPECT_THAT(
      error_from([&] { Constraint::json_schema(R"({"items":{"dependentRequired":{)" + pairs + "}}}"); }),
      HasSubstr(R"("dependentRequired" at #/items exceeds the limit of 2,000 alternatives)"));
}

TEST(Schema, DistinctStringsAreRememberedInANewCache) {
  Matcher matcher = after(Constraint::json_schema(R"({"items":{"type":"string"},"uniqueItems":true})"), "[");
  for (int i = 0; i < 300; ++i)
    ASSERT_TRUE(feed(matcher, '"' + std::to_string(i) + std::string(40, 'x') + "\","));
  ASSERT_TRUE(feed(matcher, "\"7" + std::string(40, 'x')));
  EXPECT_FALSE(matcher.accept('"'));
}

TEST(Schema, IdsAnchorsDraftsAndAnnotations) {
  for (
      const char* schema :
      {R"({"$ref":"#n","$defs":{"a":{"$anchor":"n","minimum":2}}})",
       R"({"$id":"https://a.example/b/c","$ref":"../d#/$defs/e","$defs":{"d":{"$id":"/d","$defs":{"e":{"minimum":2}}}}})",
       R"({"$ref":"#/$defs/a","minimum":2,"$defs":{"a":{}}})",
       R"({"$schema":"http://json-schema.org/draft-04/schema#","$ref":"#n","minimum":3,"definitions":{"a":{"id":"#n","minimum":2}}})"})
    expect_schema(schema, {"2"}, {"1"});
  expect_schema(R"({"type":"string","format":"colour"})", {R"("any")"}, {"1"});
}

std::string in_draft(std::string_view draft, std::string_view keywords) {
  return fmt::format(R"({{"$schema":"https://json-schema.org/{}/schema",{}}})", draft, keywords);
}

TEST(Schema, AKeywordOfAnotherDraftNarrowsTheOutputOrIsRefused) {
  expect_schema(in_draft("draft-04", R"("anyOf":[{"const":1},{"const":2}])"), {"1", "2"}, {"3"});
  expect_schema(in_draft("draft-04", R"("if":{"const":1},"then":false)"), {"2"}, {"1"});
  expect_schema(in_draft("draft-07", R"("contains":{"const":1},"minContains":0)"), {"[1]"}, {"[]"});
  expect_schema(in_draft("draft-07", R"("prefixItems":[{"type":"null"}])"), {"[null,1]"}, {"[1]"});
  const std::string tuple = R"("prefixItems":[{"type":"string"}],"items":{"type":"integer"})";
  for (const auto& [schema, place] : std::vector<std::pair<std::string, std::string>>{
           {in_draft("draft-07", tuple), R"("prefixItems" at # )"},
           {R"({"items":)" + in_draft("draft/2019-09", tuple) + "}", R"("prefixItems" at #/items )"},
           {in_draft("draft-07", R"("not":{"dependentRequired":{"a":["b"]}})"), "at #/not "},
           {in_draft("draft/2020-12", R"("if":{"dependencies":{"a":["b"]}},"then":false)"), "at #/if "},
           {in_draft("draft-04", R"("oneOf":[{"const":1},{"const":2}])"), R"("const" at #/oneOf/)"},
           {in_draft("draft-04", R"("not":{"$ref":"#/a"},"a":{"items":{"const":1}})"), "at #/a/items "}})
    EXPECT_THAT(error_from([&] { Constraint::json_schema(schema); }),
                testing::AllOf(HasSubstr(place), HasSubstr("not in the draft")));
  const std::string beside = R"("$ref":"#/$defs/a","minimum":2)";
  expect_schema(in_draft("draft-07", R"("$defs":{"a":{}},"items":)" + in_draft("draft/2020-12", beside)),
                {"[2]"}, {"[1]"});
}

TEST(Schema, ListedKeysAndConstantsHaveNoNeedlessEscapes) {
  const Constraint listed = Constraint::load(
      Constraint::json_schema(R"({"properties":{"city":{"enum":["a/é\n","b"]}},"required":["city"]})",
                              {.open_properties = true})
          .save());
  expect_only(listed, {R"({"city":"a/é\n"})", R"({"city":"a\/\u00e9\u000a","\u0078":1})"},
              {R"({"c\u0069ty":"b"})", R"({"city":"b","c\u0069ty":1})", R"({"city":"\u0062"})",
               R"({"city":"a\u002fé\n"})"});
  EXPECT_THAT(vocabulary.allowed(after(listed, R"({"city":"b)")), testing::Contains('"'));
  Matcher key = after(Constraint::json_schema(R"({"properties":{"city":{}}})"), R"({"c)");
  EXPECT_THAT(vocabulary.allowed(key), ElementsAre('i'));
  EXPECT_EQ(key.forced_bytes(), R"(ity")");
}

TEST(Schema, Options) {
  expect_schema("true", {"[" + std::string(12, ' ') + "]"}, {"[" + std::string(13, ' ') + "]"});
  expect_schema("true", {R"(["a  b"])"}, {"[ ]"}, {.max_whitespace = 0});
  const std::string longer = "[" + repeated("1,", 20) + "1]";
  expect_schema("true", {"[" + repeated("1,", 19) + "1]"}, {longer}, {.max_array_length = 20});
  expect_schema("true", {longer}, {});
  expect_schema(R"({"maxItems":30})", {longer}, {}, {.max_array_length = 20});
  const std::string keys = R"({"properties":{"a":{},"b":{},"c":{}},"required":["c","b"]})";
  expect_schema(keys, {R"({"a":1,"b":1,"c":1})"}, {R"({"b":1,"c":1,"d":1})", "1"});
  expect_schema(keys, {R"({"b":1,"c":1,"d":1})", "1"}, {}, {.open_properties = true});
  expect_schema(keys, {R"({"c":1,"b":1,"a":1})"}, {R"({"b":1,"c":1})"}, {.required_keys_first = true});
  expect_schema(R"({"type":"string"})", {R"("aé")"}, {R"("b")"}, {.alphabet = "aé"});
}

TEST(Schema, ARefusalNamesTheKeywordAndItsPlace) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"properties":{"a":{"uniqueItems":true}}})",
       R"("uniqueItems" at #/properties/a can be enforced only)"},
      {R"({"not":{"uniqueItems":true}})", R"("uniqueItems" at #/not cannot be enforced in the negative)"},
      {R"({"items":{"type":"string","maxLength":9},"uniqueItems":true})",
       "strings that may be of any length"},
      {R"({"not":{}})", "no output can satisfy"},
      {R"({"not":{"$ref":"#"}})", "to itself"},
      {R"({"patternProperties":{"(a)\\1":{}}})", "at #/patternProperties is refused: back-references"},
      {R"({"multipleOf":0.123457})", R"("multipleOf" at #)"},
      {R"({"multipleOf":0})", "must be a number above 0"},
      {R"({"minProperties":2})", R"("minProperties" at #)"},
      {R"({"contains":{"type":"null"},"maxItems":1e6})", R"("contains" at #)"},
      {R"({"$ref":"#none"})", "points to nothing"},
      {R"({"$ref":"other.json"})", "must point into this schema"},
      {R"({"$ref":"#/$defs/a"})", "points to nothing"},
      {R"({"$ref":"#"})", "to itself"},
      {R"({"minLength":-1})", "must be a whole number"},
      {R"({"type":"string","type":"null"})", "given twice"},
      {R"({"properties":{"a":{"$ref":"#"}},"required":["a"]})", "no output can satisfy"},
      {"[]", "must be an object"},
      {"", "not JSON"},
  };
  for (const auto& one : cases) {
    EXPECT_THAT(error_from([&] { Constraint::json_schema(one.first); }), HasSubstr(one.second));
  }
}

TEST(Regex, LooksAheadFromItsStart) {
  expect_only(Constraint::regex(R"(^(?=.*\d)(?!a)(?!.*--).{3,4}$)"), {"b1c", "-1-a"},
              {"a1c", "bcd", "1--", "b1"});
  expect_schema(R"j({"pattern":"^(?!x)b"})j", {R"("bx")"}, {R"("ab")", R"("xb")"});
}

TEST(Regex, ARefusalNamesTheFeature) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"(a)\\1", "back-references"},   {"\\ba", "word boundaries"},    {"a++", "possessive"},
      {"a(?=b)", "look-ahead"},        {"^(?=a)a|b", "only one side"}, {"[b-a]", "runs backwards"},
      {"ab)", "character 2"},          {"*", "nothing to repeat"},     {"\xFF", "not valid UTF-8"},
      {"a^b", "no output can satisfy"}};
  for (const auto& one : cases) {
    EXPECT_THAT(error_from([&] { Constraint::regex(one.first); }), HasSubstr(one.second));
  }
}

TEST(Limits, WhatWouldExplodeIsRefused) {
  const auto schema = [](const std::string& text) {
    return error_from([&] { Constraint::json_schema(text); });
  };
  const auto regex = [](const std::string& text) { return error_from([&] { Constraint::regex(text); }); };
  EXPECT_THAT(regex("[ab]*a[ab]{40}"), HasSubstr("exceeds the limit"));
  EXPECT_THAT(regex("((a{999}){999}){999}"), HasSubstr("400,000 parts"));
  EXPECT_THAT(regex("(((){9999}){9999}){9999}"), HasSubstr("20,000,000 steps"));
  EXPECT_THAT(regex(std::string(5000, '(')), HasSubstr("200 nested groups"));
  EXPECT_THAT(schema(repeated(R"({"items":)", 5000)), HasSubstr("200 levels"));
  EXPECT_THAT(schema(std::string(5'000'000, ' ')), HasSubstr("4,194,304 bytes"));
  EXPECT_THAT(schema(R"({"type":"array","minItems":1e9})"), HasSubstr("65,536 bytes"));
  EXPECT_THAT(
      schema(R"({"allOf":[)" + repeated(R"({"anyOf":[{"minItems":1},{"maxItems":9}]},)", 40) + "{}]}"),
      HasSubstr("2,000 alternatives"));
  EXPECT_THAT(error_from([] { TokenIndex(Texts{"a"}, {1}); }), HasSubstr("not in the vocabulary"));
}

std::string with_required_keys(int count) {
  std::string names = R"("0")";
  for (int i = 1; i < count; ++i) names += ",\"" + std::to_string(i) + '"';
  return R"({"type":"object","required":[)" + names + "]}";
}

TEST(Limits, AWideObjectIsFinishedOrRefused) {
  const auto finish = [](const std::string& schema) {
    return after(Constraint::json_schema(schema), "").shortest_finish();
  };
  EXPECT_TRUE(finish(with_required_keys(100)));
  EXPECT_THAT(error_from([&] { finish(with_required_keys(2001)); }), HasSubstr("2,000 listed keys"));
  EXPECT_THAT(error_from([&] {
                finish(R"({"type":"array","minItems":3,"items":)" + with_required_keys(2000) + '}');
              }),
              HasSubstr("the search for a finish exceeds"));
}

TEST(Limits, LongChoicesAreNotComparedInFull) {
  std::string constants = "false";
  std::string conditions = "true";
  for (int i = 0; i < 1000; ++i) constants += R"(,{"const":)" + std::to_string(i) + '}';
  for (char key = 'a'; key < 'i'; ++key) {
    conditions += fmt::format(
        R"(,{{"if":{{"properties":{{"{0}":{{"const":1}}}},"required":["{0}"]}},"then":{{"required":["{0}2"]}}}})",
        key);
  }
  expect_schema(R"({"oneOf":[{"const":7},)" + constants + "]}", {"999"}, {"7", "1000"});
  expect_schema(R"({"allOf":[)" + conditions + "]}", {R"({"a":2,"h":1,"h2":0})"}, {R"({"h":1})"},
                {.open_properties = true});
}

TEST(Limits, AmbiguityDoesNotMultiplyWithDepth) {
  const Constraint nested = Constraint::json_schema(
      R"({"anyOf":[{"type":"array","items":{"$ref":"#"}},{"type":"array","items":{"$ref":"#"},"maxItems":5}]})");
  expect_only(nested, {std::string(300, '[') + std::string(300, ']')}, {});
}

std::string fixture(const std::string& name) {
  return read_file("tests/fixtures/enforcer-v1/" + name, 1U << 20U);
}

// They hold the awkward vocabulary, a schema with an "id" up to 42 and optional "tags" of up to three
// characters, and the output {"id":4
TEST(Saved, Version1StillLoads) {
  const TokenIndex index = TokenIndex::load(fixture("index"));
  const Constraint constraint = Constraint::load(fixture("constraint"));
  Matcher loaded = Matcher::load(index, constraint, fixture("matcher"));
  EXPECT_EQ(constraint.save(), fixture("constraint"));
  expect_only(constraint, {R"({"\u0069d":42})"}, {R"({"id":43})", "{}", R"({"id":1,"tags":["abcd"]})"});
  ASSERT_TRUE(feed(loaded, R"(2, "tags":["abé"]})"));
  EXPECT_TRUE(loaded.may_end());
}

// Its object needs a key: "s" is a set of 1 and 2, "c" contains 1, and "d" has two or more distinct strings.
TEST(Saved, Version2StillLoads) {
  const std::string saved = read_file("tests/fixtures/enforcer-v2/constraint", 1U << 20U);
  const Constraint constraint = Constraint::load(saved);
  expect_only(constraint, {R"({"s":[2,1],"c":[0,1],"d":["a",""]})"},
              {"{}", R"({"d":["a","a"]})", R"({"s":[1,1]})", R"({"c":[0]})"});
  EXPECT_EQ(constraint.save(), saved);
}

void expect_all_damage_refused(const std::string& saved,
                               const std::function<void(const std::string&)>& load) {
  load(saved);
  for (std::size_t at = 0; at < saved.size(); ++at) {
    std::string flipped = saved;
    flipped[at] = static_cast<char>(static_cast<unsigned char>(flipped[at]) ^ 1U << at % 8);
    EXPECT_THAT(error_from([&] { load(flipped); }), HasSubstr("saved")) << at;
    EXPECT_THAT(error_from([&] { load(saved.substr(0, at)); }), HasSubstr("saved")) << at;
  }
  EXPECT_THAT(error_from([&] { load(saved + '\0'); }), HasSubstr("damaged"));
}

TEST(Saved, AnyFlippedBitOrCutIsRefused) {
  const Constraint constraint = Constraint::load(fixture("constraint"));
  expect_all_damage_refused(fixture("index"), TokenIndex::load);
  expect_all_damage_refused(fixture("constraint"), Constraint::load);
  expect_all_damage_refused(fixture("matcher"), [&](const std::string& saved) {
    Matcher::load(vocabulary.index, constraint, saved);
  });
}

TEST(Saved, AMismatchIsRefused) {
  const Constraint constraint = Constraint::load(fixture("constraint"));
  const TokenIndex other_end{vocabulary.tokens, {255}};
  EXPECT_THAT(error_from([&] { Matcher::load(other_end, constraint, fixture("matcher")); }),
              HasSubstr("another token index"));
  EXPECT_THAT(
      error_from([&] { Matcher::load(vocabulary.index, Constraint::any_json(), fixture("matcher")); }),
      HasSubstr("another constraint"));
  EXPECT_THAT(error_from([] { Constraint::load(fixture("index")); }), HasSubstr("not a saved constraint"));
  std::string newer = constraint.save();
  newer[newer.find('\n') + 1] = 3;
  EXPECT_THAT(error_from([&] { Constraint::load(newer); }), HasSubstr("format version 3"));
}

}  // namespace
}  // namespace inferometer
