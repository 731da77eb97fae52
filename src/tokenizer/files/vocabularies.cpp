#include <fmt/core.h>

#include "base/among.hpp"
#include "base/error.hpp"
#include "base/json_text.hpp"
#include "base/names.hpp"
#include "base/number.hpp"
#include "tokenizer/files/draft.hpp"
#include "tokenizer/files/files.hpp"
#include "tokenizer/pattern.hpp"

// vocab.json and vocab.txt hold only tokens. The rest is in a class of transformers, which the config names.
namespace inferometer::tokenizer {
namespace {

using Names = std::map<std::string, std::string>;

constexpr auto gpt2_families = name_list("GPT2Tokenizer", "gpt2", "opt", "gpt_neo", "gptj");
constexpr auto qwen2_families = name_list("Qwen2Tokenizer", "qwen2", "qwen2_moe", "qwen3", "qwen3_moe");
constexpr auto roberta_families = name_list("RobertaTokenizer", "BartTokenizer", "roberta", "bart");
constexpr auto bert_families = name_list("BertTokenizer", "DistilBertTokenizer", "bert", "distilbert");

Names default_tokens(std::string_view family) {
  const std::string end = "<|endoftext|>";
  if (is_among(family, gpt2_families)) return {{"bos_token", end}, {"eos_token", end}, {"unk_token", end}};
  if (is_among(family, qwen2_families)) return {{"pad_token", end}, {"eos_token", end}, {"unk_token", end}};
  if (!is_among(family, roberta_families)) refuse_family("a BPE vocabulary", family, "GPT2Tokenizer");
  return {{"bos_token", "<s>"},   {"cls_token", "<s>"},   {"eos_token", "</s>"},   {"sep_token", "</s>"},
          {"unk_token", "<unk>"}, {"pad_token", "<pad>"}, {"mask_token", "<mask>"}};
}

}  // namespace

Tokenizer read_merges(const json::Value& vocabulary, std::string_view merges, const ModelConfig& config) {
  const std::string family = config.family();
  Names named = default_tokens(family);
  Draft draft;
  for (const json::Value& token : vocabulary.children) {
    const auto id = parse_number<std::size_t>(token.text);
    if (!id || !token.is_number()) throw Error{"the vocabulary has a token whose id is not a whole number"};
    draft.add(token.key, *id);
  }
  json::Value pairs = json::list();
  for (const std::string_view line : lines_of(merges)) {
    if (!line.empty()) pairs.add(json::text(std::string{line}));
  }
  draft.sections["model"] = fmt::format(R"({{"type": "BPE", "merges": {}}})", pairs.compact());
  const bool is_qwen = is_among(family, qwen2_families);
  if (is_qwen) draft.sections["normalizer"] = R"({"type": "NFC"})";
  draft.use_bytes(is_qwen ? qwen2_pattern : "", config.flag("add_prefix_space", false));
  draft.add_tokens_of(config, named);
  if (is_among(family, roberta_families)) {
    draft.first = named["cls_token"];
    draft.last = named["sep_token"];
  }
  return std::move(draft).finish();
}

Tokenizer read_word_pieces(std::string_view text, const ModelConfig& config) {
  if (const std::string family = config.family(); !is_among(family, bert_families))
    refuse_family("a WordPiece vocabulary", family, "BertTokenizer");
  Draft draft;
  for (const std::string_view line : lines_of(text)) draft.add(std::string{line}, draft.size());
  Names named{{"unk_token", "[UNK]"},
              {"sep_token", "[SEP]"},
              {"pad_token", "[PAD]"},
              {"cls_token", "[CLS]"},
              {"mask_token", "[MASK]"}};
  draft.add_tokens_of(config, named);
  draft.first = named["cls_token"];
  draft.last = named["sep_token"];
  const bool lowercase = config.flag("do_lower_case", true);
  draft.sections["normalizer"] = fmt::format(
      R"({{"type": "BertNormalizer", "clean_text": true, "lowercase": {}, "handle_chinese_chars": {}, "strip_accents": {}}})",
      lowercase, config.flag("tokenize_chinese_chars", true), config.flag("strip_accents", lowercase));
  draft.sections["pre_tokenizer"] = R"({"type": "BertPreTokenizer"})";
  draft.sections["model"] = fmt::format(
      R"({{"type": "WordPiece", "unk_token": {}, "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}})",
      json_string(named["unk_token"]));
  draft.sections["decoder"] = R"({"type": "WordPiece", "prefix": "##", "cleanup": true})";
  return std::move(draft).finish();
}

}  // namespace inferometer::tokenizer
