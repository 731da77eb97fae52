#include "inferometer/tokenizer.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <thread>

#include "base/error.hpp"
#include "base/file.hpp"
#include "support/errors.hpp"
#include "tokenizer/builtin.hpp"

namespace inferometer::tokenizer {
namespace {

using Ids = std::vector<TokenId>;
using testing::HasSubstr;
constexpr auto omit = SpecialTokens::omit;
constexpr auto include = SpecialTokens::include;

// A fuzz seed is a tokenizer on one line, then a text.
std::string seed_json(std::string_view name) {
  const std::string seed = read_file(fmt::format("tests/fixtures/fuzz/tokenizer/{}", name), 1U << 20U);
  return seed.substr(0, seed.find('\n'));
}

Tokenizer seed(std::string_view name) { return Tokenizer::from_json(seed_json(name)); }

std::string with_section(std::string_view section) {
  return fmt::format(R"({{"model": {{"type": "WordLevel", "unk_token": "?", "vocab": {{"?": 0}}}}, {}}})",
                     section);
}

std::string repeated(std::string_view text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

TEST(Tokenizer, MergesByRankAndFramesOnlyWhenAsked) {
  const Tokenizer tokenizer = seed("byte_fallback");
  // b+c outranks a+b, and "é" has only its bytes.
  EXPECT_EQ(tokenizer.encode("abc é", omit), (Ids{8, 7, 2, 9, 10}));
  EXPECT_EQ(tokenizer.encode("ab", include), (Ids{1, 2, 6}));
  EXPECT_EQ(tokenizer.count("abc é", omit), 5);
  EXPECT_EQ(tokenizer.count("", include), 1);
}

TEST(Tokenizer, DecodingHidesSpecialTokensWhenAskedAndSkipsUnknownIds) {
  const Tokenizer tokenizer = seed("byte_fallback");
  const Ids ids{1, 8, 999, 9, 10};
  EXPECT_EQ(tokenizer.decode(ids, include), "<s> aé");
  EXPECT_EQ(tokenizer.decode(ids, omit), "aé");
  EXPECT_EQ(tokenizer.decode({}, omit), "");
}

TEST(Tokenizer, TokenBytesAreThoseInTheMiddleOfAText) {
  EXPECT_EQ(seed("byte_fallback").token_bytes(8), " a");
  EXPECT_EQ(seed("byte_fallback").token_bytes(9), "\xC3");
  EXPECT_EQ(seed("byte_fallback").token_bytes(999), "");
  EXPECT_EQ(seed("byte_level").token_bytes(3), " a");
  EXPECT_EQ(seed("byte_level").token_bytes(4), "\xC3");
  EXPECT_EQ(seed("word_piece").token_bytes(3), " a");
  EXPECT_EQ(seed("word_piece").token_bytes(4), "b");
  EXPECT_EQ(seed("unigram").token_bytes(4), " a");
}

TEST(Tokenizer, AddedTokensExtendTheVocabulary) {
  const Tokenizer tokenizer = seed("byte_level");
  EXPECT_EQ(tokenizer.vocabulary_size(), 7);
  EXPECT_TRUE(tokenizer.is_special(5));
  EXPECT_FALSE(tokenizer.is_special(6));
  EXPECT_FALSE(tokenizer.is_special(999));
  EXPECT_EQ(tokenizer.encode("a <e> a", omit), (Ids{0, 5, 3}));
}

TEST(Tokenizer, BrokenUtf8ReadsAsOneReplacementCharacterForEachBrokenSequence) {
  EXPECT_EQ(builtin().count("1\xE2\x82"
                            "1\xFF",
                            omit),
            4);
  const Tokenizer tokenizer =
      Tokenizer::from_json(R"({"model": {"vocab": {"a": 0, "\ufffd": 1}, "merges": []}})");
  EXPECT_EQ(tokenizer.encode("\xF0\x9F\x98"
                             "a\xFF\xED\xA0",
                             omit),
            (Ids{1, 0, 1, 1, 1}));
}

TEST(Tokenizer, ALongWordDoesNotTakeQuadraticTime) {
  EXPECT_EQ(seed("byte_fallback").count(repeated("ab", 200'000), omit), 200'001);
  EXPECT_EQ(seed("unigram").count(repeated("ab", 200'000), omit), 200'001);
  EXPECT_EQ(seed("word_piece").count("a" + repeated("\u0301\u0323", 200'000), omit), 1);
}

TEST(Tokenizer, ThreadsAndTokenizersKeepTheirOwnCaches) {
  std::vector<Tokenizer> tokenizers;
  tokenizers.reserve(6);
  for (int id = 0; id < 6; ++id)
    tokenizers.push_back(
        Tokenizer::from_json(fmt::format(R"({{"model": {{"vocab": {{"a": {}}}, "merges": []}}}})", id)));
  const auto use_each_in_turn = [&] {
    for (TokenId turn = 0; turn < 600; ++turn) {
      const TokenId which = turn * turn / 7 % 6;
      EXPECT_EQ(tokenizers[which].encode("a", omit), Ids{which});
    }
  };
  const std::jthread other{use_each_in_turn};
  use_each_in_turn();
}

TEST(Tokenizer, AByteOrderMarkIsIgnored) {
  EXPECT_EQ(Tokenizer::from_json("\xEF\xBB\xBF" + seed_json("byte_level")).vocabulary_size(), 7);
}

TEST(Tokenizer, RefusalsNameWhatIsWrong) {
  const auto splitting_at = [](std::string_view regex) {
    return with_section(fmt::format(
        R"("pre_tokenizer": {{"type": "Split", "behavior": "Isolated", "pattern": {{"Regex": "{}"}}}})",
        regex));
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "is empty"},
      {"\xFF\xFE{", "UTF-16"},
      {"version https://git-lfs.github.com/spec/v1", "Git LFS"},
      {repeated("[", 5000) + repeated("]", 5000), "not valid JSON"},
      {"{}", R"(has no "model")"},
      {R"({"model": {"type": "Magic"}})", R"(model "Magic" is not supported)"},
      {R"({"model": {"vocab": {"a": 4000000000}, "merges": []}})", "above the limit"},
      {R"({"model": {"vocab": {"a": -1}, "merges": []}})", R"("vocab" should be a whole number)"},
      {R"({"model": {"vocab": {"a": 0}, "merges": ["a a"]}})", R"("merges" needs "aa")"},
      {R"({"model": {"vocab": {"a": 0}, "merges": ["a"]}})", "not two tokens"},
      {R"({"model": {"vocab": {"a": 0}, "merges": [], "dropout": 0.1}})", "dropout"},
      {R"({"model": {"vocab": [["a", -1]], "unk_id": 1}})", R"("unk_id" is not in the vocabulary)"},
      {with_section(R"("normalizer": {"type": "Sequence", "normalizers": [{"type": "Nmt"}]})"),
       R"(normalizer "Nmt")"},
      {with_section(R"("normalizer": {"type": "Precompiled", "precompiled_charsmap": "CAAAAA=="})"),
       "cut short"},
      {with_section(R"("pre_tokenizer": {"type": "UnicodeScripts"})"), R"(pre-tokenizer "UnicodeScripts")"},
      {with_section(R"("post_processor": {"type": "Magic"})"), R"(post-processor "Magic")"},
      {with_section(R"("decoder": {"type": "CTC"})"), R"(decoder "CTC")"},
      {splitting_at("("), "does not compile"},
      {splitting_at("a{1,3}+"), R"(construct "{1,3}+")"},
      {splitting_at("[a&&b]"), R"(construct "&&")"},
  };
  for (const auto& refused : cases)
    EXPECT_THAT(error_from([&] { Tokenizer::from_json(refused.first); }), HasSubstr(refused.second));
}

TEST(Tokenizer, StepsCannotMultiplyATextWithoutBound) {
  const std::string doubling = R"({"type": "Replace", "pattern": {"String": "x"}, "content": "xx"})";
  const Tokenizer tokenizer = Tokenizer::from_json(
      with_section(fmt::format(R"("normalizer": {{"type": "Sequence", "normalizers": [{}{}]}})",
                               repeated(doubling + ",", 50), doubling)));
  EXPECT_THAT(error_from([&] { tokenizer.count("x", omit); }), HasSubstr("times longer"));
}

TEST(Builtin, CountsEachPieceOnceWhetherKnownOrNot) {
  const Tokenizer tokenizer = builtin();
  EXPECT_EQ(tokenizer.count("the zebra ate 2024 apples?!", include), 6);
  EXPECT_EQ(tokenizer.decode(tokenizer.encode("the zebra!<|endoftext|>", omit), include),
            "the<|unknown|>!<|endoftext|>");
  EXPECT_EQ(tokenizer.vocabulary_size(), 2 + 256 + 2000);
}

TEST(Builtin, EveryWordEncodesToItself) {
  const Tokenizer tokenizer = builtin();
  for (TokenId id = 258; id < tokenizer.vocabulary_size(); ++id)
    ASSERT_EQ(tokenizer.encode(tokenizer.token_bytes(id), include), Ids{id});
}

RC_GTEST_PROP(Tokenizer, ADamagedFileWorksOrGivesAnError, (const std::string& text)) {
  std::string json =
      seed_json(*rc::gen::element<std::string>("byte_level", "byte_fallback", "unigram", "word_piece"));
  json[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, json.size()))] =
      *rc::gen::elementOf(std::string{"09a\"[}-"});
  try {
    const Tokenizer tokenizer = Tokenizer::from_json(json);
    RC_ASSERT(tokenizer.count(text, include) == tokenizer.encode(text, include).size());
  } catch (const Error& error) {
    RC_ASSERT(error.diagnostics().front().problem.find("tokenizer") != std::string::npos);
  }
}

}  // namespace
}  // namespace inferometer::tokenizer
