#include "tokenizer/files/files.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <bit>

#include "base/base64.hpp"
#include "base/error.hpp"
#include "support/errors.hpp"
#include "support/temp_folder.hpp"

namespace inferometer::tokenizer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Files = std::vector<std::pair<std::string, std::string>>;  // The first is the one that is named.

Tokenizer read(const Files& files) {
  const TempFolder folder;
  for (const auto& [name, content] : files) folder.write(name, content);
  return read_any(folder.path() / files.front().first, [&](const std::string& name) {
    return std::filesystem::exists(folder.path() / name) ? std::optional{folder.path() / name} : std::nullopt;
  });
}

std::vector<TokenId> ids(const Files& files, std::string_view text) {
  return read(files).encode(text, SpecialTokens::include);
}

Files::value_type config(std::string_view family, std::string_view more = "") {
  return {"tokenizer_config.json", fmt::format(R"({{"tokenizer_class": "{}"{}}})", family, more)};
}

const std::vector<std::string> ranked{"a", "b", " ", "<", "s", ">", "aa", "aaa", "bab", "ab"};

// With 3 special tokens, and without the last of `ranked`.
std::string tekken(int size = 12) {
  std::string vocabulary;
  for (std::size_t rank = 0; rank < ranked.size(); ++rank)
    vocabulary += fmt::format(R"({}{{"rank": {}, "token_bytes": "{}"}})", rank == 0 ? "" : ",", rank,
                              base64(ranked[rank]));
  return fmt::format(
      R"({{"config": {{"pattern": "\\p{{L}}+|.", "default_vocab_size": {}, "default_num_special_tokens": 3}},
      "special_tokens": [{{"token_str": "<unk>"}}, {{"token_str": "<s>"}}], "vocab": [{}]}})",
      size, vocabulary);
}

std::string tiktoken() {
  std::string text;
  for (std::size_t rank = 0; rank < ranked.size(); ++rank)
    text += fmt::format("{} {}\r\n", base64(ranked[rank]), rank);
  return text;
}

std::string field(char key, const std::string& bytes) {
  return std::string{key, static_cast<char>(bytes.size())} + bytes;
}

std::string piece(const std::string& text, float score, char kind = 1) {
  const auto bytes = std::bit_cast<std::array<char, 4>>(score);
  return field('\n', field('\n', text) + '\x15' + std::string{bytes.data(), 4} + '\x18' + kind);
}

// "bc" has the better score, and "ab" the lower id.
std::string sentencepiece(char type = 2, char trims_spaces = 0) {
  return piece("<unk>", 0, 2) + piece("<s>", 0, 3) + piece("</s>", 0, 3) + piece("ab", -2) + piece("bc", -1) +
         piece("a", -3) + piece("b", -3) + piece("c", -3) + piece("\u2581", -3) + piece("[x]", 0, 4) +
         field('\x12', {'\x18', type}) + field('\x1A', {'\x20', trims_spaces});
}

const Files::value_type vocabulary{"vocab.json", R"({"a": 0, "1": 1, "11": 2, "</s>": 3, "<s>": 4})"};
const Files::value_type merges{"merges.txt", "#version: 0.2\r\n1 1\r\n"};
const Files::value_type word_pieces{"vocab.txt", "\xEF\xBB\xBF[UNK]\r\n[CLS]\r\n[SEP]\r\na\r\n##b\r\n"};

TEST(TokenizerFiles, TekkenNumbersItsTokensAfterTheSpecialOnes) {
  const Files files{{"tekken.json", tekken()}};
  // A whole piece needs no merges to reach it, and "ab" is past the vocabulary's size.
  EXPECT_THAT(ids(files, "bab ab aaaaa"), ElementsAre(1, 11, 5, 3, 4, 5, 9, 10));
  EXPECT_EQ(read(files).vocabulary_size(), 12);
  EXPECT_TRUE(read(files).is_special(2));
  EXPECT_EQ(read(files).decode(std::vector<TokenId>{1, 11, 5, 2}, SpecialTokens::include),
            "<s>bab <SPECIAL_2>");
}

TEST(TokenizerFiles, ControlTokensAreFoundInTextOnlyWhereTransformersRunsTheModel) {
  EXPECT_THAT(ids({{"tekken.json", tekken()}}, "<s>"), ElementsAre(1, 6, 7, 8));
  EXPECT_THAT(ids({{"tekken.json", tekken()}, {"tokenizer_config.json", "{}"}}, "<s>"), ElementsAre(1, 1));
}

TEST(TokenizerFiles, KimisSpecialTokensFollowItsVocabulary) {
  const Files files{{"tiktoken.model", tiktoken()},
                    config("TikTokenTokenizer", R"(, "added_tokens_decoder": {"12": {"content": "[E]"}})")};
  EXPECT_THAT(ids(files, "ab[E]<|reserved_token_11|>"), ElementsAre(9, 12, 11));
  EXPECT_EQ(read(files).vocabulary_size(), 266);
}

TEST(TokenizerFiles, SentencePieceMergesByScoreAndTransformersById) {
  const Files::value_type model{"tokenizer.model", sentencepiece()};
  EXPECT_THAT(ids({model}, " abc[x]a??"), ElementsAre(1, 8, 8, 5, 4, 9, 5, 0));
  EXPECT_THAT(ids({model, config("LlamaTokenizerFast", R"(, "add_bos_token": true)")}, " abc[x]a</s>"),
              ElementsAre(1, 8, 3, 7, 9, 5, 2));
}

TEST(TokenizerFiles, TheFamilyDecidesHowAVocabularyIsUsed) {
  EXPECT_THAT(ids({vocabulary, merges, config("GPT2Tokenizer")}, "a11<|endoftext|>"), ElementsAre(0, 2, 5));
  EXPECT_THAT(ids({merges, vocabulary, config("Qwen2Tokenizer")}, "a11"), ElementsAre(0, 1, 1));
  EXPECT_THAT(ids({vocabulary, merges, config("RobertaTokenizer")}, "a11"), ElementsAre(4, 0, 2, 3));
  EXPECT_THAT(ids({vocabulary,
                   merges,
                   {"config.json", R"({"model_type": "opt"})"},
                   config("", R"(, "add_bos_token": true, "bos_token": {"content": "</s>"})")},
                  "a"),
              ElementsAre(3, 0));
  EXPECT_THAT(ids({word_pieces, config("BertTokenizer")}, "Ab"), ElementsAre(1, 3, 4, 2));
  EXPECT_THAT(ids({word_pieces, config("BertTokenizer", R"(, "do_lower_case": false)")}, "Ab"),
              ElementsAre(1, 0, 2));
}

TEST(TokenizerFiles, WhatCannotBeReadRightIsRefusedByName) {
  const std::vector<std::pair<Files, std::string>> cases{
      {{vocabulary, merges}, "vocab.json: error: is a BPE vocabulary, which does not say how text is split"},
      {{vocabulary, merges, config("CLIPTokenizer")},
       R"(for "CLIPTokenizer", whose rules are not supported)"},
      {{vocabulary, config("GPT2Tokenizer")}, "vocab.json: error: has no merges.txt beside it"},
      {{word_pieces, config("EsmTokenizer")},
       R"(vocab.txt: error: is a WordPiece vocabulary for "EsmTokenizer")"},
      {{{"tokenizer.model", tiktoken()}},
       "tokenizer.model: error: is a tiktoken vocabulary, which does not say"},
      {{{"qwen.tiktoken", tiktoken()}, config("QWenTokenizer")},
       R"(is a tiktoken vocabulary for "QWenTokenizer")"},
      {{{"tiktoken.model", "YQ== 0\nYg== 2\n"}},
       "tiktoken.model:2: error: should have a token in base64 and the rank 1"},
      {{{"spiece.model", sentencepiece(1)}},
       "spiece.model: error: is a SentencePiece model of another type than BPE"},
      {{{"tokenizer.model", sentencepiece(2, 1)}}, "with remove_extra_whitespaces"},
      {{{"tokenizer.model", sentencepiece()}, config("GemmaTokenizer")}, R"(for "GemmaTokenizer")"},
      {{{"tokenizer.model", "version https://git-lfs.github.com/spec/v1\n"}}, "run `git lfs pull`"},
      {{{"tokenizer.model", ""}}, "tokenizer.model: error: is empty"},
      {{{"tekken.json", tekken(14)}}, R"(tekken.json: error: the tokenizer's "vocab" does not fill)"},
  };
  for (const auto& test : cases) EXPECT_THAT(error_from([&] { read(test.first); }), HasSubstr(test.second));
}

TEST(TokenizerFiles, ASentencePieceModelThatIsCutAnywhereIsRefused) {
  const std::string whole = sentencepiece();
  for (std::size_t size = 1; size < whole.size(); ++size)
    EXPECT_THAT(error_from([&] { read({{"tokenizer.model", whole.substr(0, size)}}); }),
                HasSubstr("is not a whole"));
}

TEST(TokenizerFiles, ADamagedFileIsReadOrNamed) {
  const std::vector<Files> models{
      {{"tekken.json", tekken()}},
      {{"tokenizer.model", sentencepiece()}},
      {{"tiktoken.model", tiktoken()}, config("TikTokenTokenizer")},
      {merges, vocabulary, config("RobertaTokenizer", R"(, "mask_token": {"content": "a"})")}};
  EXPECT_TRUE(rc::check([&](char byte) {
    Files files = *rc::gen::elementOf(models);
    std::string& content = files[*rc::gen::inRange<std::size_t>(0, files.size())].second;
    content[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, content.size()))] = byte;
    try {
      read(files).count("abc a11", SpecialTokens::include);
    } catch (const Error& error) {
      RC_ASSERT(!error.diagnostics().front().file.empty());
    }
  }));
}

}  // namespace
}  // namespace inferometer::tokenizer
