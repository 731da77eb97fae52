#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <protozero/pbf_reader.hpp>

#include "base/error.hpp"
#include "base/json_text.hpp"
#include "tokenizer/files/draft.hpp"
#include "tokenizer/files/files.hpp"
#include "tokenizer/model.hpp"

// The numbers of fields and kinds are those of sentencepiece_model.proto.
namespace inferometer::tokenizer {
namespace {

[[noreturn]] void refuse_damaged() {
  throw Error{"is not a whole SentencePiece model", "the file may be damaged; get it again"};
}

using protozero::pbf_reader;

constexpr auto nested = protozero::pbf_wire_type::length_delimited;

struct Piece {
  enum Kind : std::uint8_t { normal = 1, unknown, control, user_defined, unused, byte };

  std::string text;
  float score = 0;
  std::uint64_t kind = normal;
};

struct SentencePiece {
  std::vector<Piece> pieces;
  bool is_bpe = false, byte_fallback = false, space_is_suffix = false;
  std::uint64_t bos_id = 1;
  bool rewrites_text = false, adds_space = true, trims_spaces = true;
};

// The last whole number with that tag.
std::uint64_t number_in(pbf_reader message, std::uint32_t tag, std::uint64_t fallback) {
  while (message.next(tag, protozero::pbf_wire_type::varint)) fallback = message.get_uint64();
  return fallback;
}

Piece read_piece(pbf_reader message) {
  Piece piece{.kind = number_in(message, 3, Piece::normal)};
  if (pbf_reader rest = message; rest.next(1, nested)) piece.text = rest.get_string();
  if (message.next(2, protozero::pbf_wire_type::fixed32)) piece.score = message.get_float();
  if (piece.text.empty() || std::isnan(piece.score)) refuse_damaged();
  return piece;
}

SentencePiece read_model_file(std::string_view bytes) try {
  const pbf_reader file{bytes.data(), bytes.size()};
  SentencePiece model;
  for (pbf_reader rest = file; rest.next(1, nested);) model.pieces.push_back(read_piece(rest.get_message()));
  if (pbf_reader rest = file; rest.next(2, nested)) {
    const pbf_reader trainer = rest.get_message();
    model.is_bpe = number_in(trainer, 3, 1) == 2;
    model.space_is_suffix = number_in(trainer, 24, 0) != 0;
    model.byte_fallback = number_in(trainer, 35, 0) != 0;
    model.bos_id = number_in(trainer, 41, 1);
  }
  pbf_reader rest = file;
  if (!rest.next(3, nested)) refuse_damaged();  // It is written last.
  pbf_reader normalizer = rest.get_message();
  model.adds_space = number_in(normalizer, 3, 1) != 0;
  model.trims_spaces = number_in(normalizer, 4, 1) != 0;
  model.rewrites_text = normalizer.next(2, nested) && !normalizer.get_view().empty();
  return model;
} catch (const protozero::exception&) {
  refuse_damaged();
}

void refuse_unsupported(const SentencePiece& model) {
  const auto refuse_if = [](bool has, std::string_view what) {
    if (has)
      throw Error{fmt::format("is a SentencePiece model {}, which is not supported", what),
                  std::string{conversion_hint}};
  };
  refuse_if(!model.is_bpe, "of another type than BPE, such as Unigram");
  refuse_if(model.rewrites_text, "with normalization rules");
  refuse_if(model.trims_spaces, "with remove_extra_whitespaces");
  refuse_if(model.space_is_suffix, "with treat_whitespace_as_suffix");
  refuse_if(std::ranges::count(model.pieces, Piece::unused, &Piece::kind) > 0, "with unused pieces");
}

std::string replacing(std::string_view text, std::string_view with) {
  return fmt::format(R"({{"type": "Replace", "pattern": {{"String": "{}"}}, "content": "{}"}})", text, with);
}

Draft draft_of(const SentencePiece& model, bool adds_space) {
  const auto unknown = std::ranges::find(model.pieces, Piece::unknown, &Piece::kind);
  if (unknown == model.pieces.end()) refuse_damaged();
  Draft draft;
  draft.sections["model"] =
      fmt::format(R"({{"type": "BPE", "unk_token": {}, "fuse_unk": true, "byte_fallback": {}}})",
                  json_string(unknown->text), model.byte_fallback);
  draft.sections["decoder"] = fmt::format(
      R"({{"type": "Sequence", "decoders": [{}, {{"type": "ByteFallback"}}, {{"type": "Fuse"}}{}]}})",
      replacing(space_mark, " "),
      adds_space ? R"(, {"type": "Strip", "content": " ", "start": 1, "stop": 0})" : "");
  return draft;
}

Draft as_sentencepiece_does(const SentencePiece& model, const ModelConfig& config) {
  Draft draft = draft_of(model, model.adds_space);
  const std::string prepend = fmt::format(R"(, {{"type": "Prepend", "prepend": "{}"}})", space_mark);
  draft.sections["normalizer"] = fmt::format(R"({{"type": "Sequence", "normalizers": [{}{}]}})",
                                             replacing(" ", space_mark), model.adds_space ? prepend : "");
  std::vector<float> scores;
  std::ranges::transform(model.pieces, std::back_inserter(scores), &Piece::score);
  std::ranges::sort(scores, std::greater{});
  for (const Piece& piece : model.pieces) {
    if (piece.kind == Piece::normal) {
      const auto rank = std::ranges::lower_bound(scores, piece.score, std::greater{}) - scores.begin();
      draft.add_ranked(piece.text, draft.size(), static_cast<std::size_t>(rank));
      continue;
    }
    draft.add(piece.text, draft.size());
    if (piece.kind == Piece::user_defined) {
      draft.add_whole(
          json::object({{"content", json::text(piece.text)}, {"found_as", json::text(piece.text)}}));
    } else if (piece.kind != Piece::byte) {
      draft.add_whole(control_token(piece.text, config));
    }
  }
  if (model.bos_id < model.pieces.size()) draft.first = model.pieces[model.bos_id].text;
  return draft;
}

// It merges in the order of ids, not of scores, and adds no space to a text that starts with one.
Draft as_transformers_does(const SentencePiece& model, const ModelConfig& config) {
  const bool adds_space = config.flag("add_prefix_space", true);
  Draft draft = draft_of(model, adds_space);
  draft.sections["pre_tokenizer"] = fmt::format(
      R"({{"type": "Metaspace", "replacement": "{}", "split": false, "add_prefix_space": {}, "prepend_scheme": "{}"}})",
      space_mark, adds_space, config.flag("legacy", false) ? "always" : "first");
  std::map<std::string, std::string> named{
      {"bos_token", "<s>"}, {"eos_token", "</s>"}, {"unk_token", "<unk>"}};
  draft.add_tokens_of(config, named);
  for (const Piece& piece : model.pieces) {
    draft.add_ranked(piece.text, draft.size(), draft.size());
    if (piece.kind == Piece::control || piece.kind == Piece::user_defined)
      draft.add_whole(json::object({{"content", json::text(piece.text)},
                                    {"special", json::boolean(piece.kind == Piece::control)},
                                    {"normalized", json::boolean(false)}}));
  }
  return draft;
}

}  // namespace

Tokenizer read_sentencepiece(std::string_view bytes, const ModelConfig& config) {
  const SentencePiece model = read_model_file(bytes);
  refuse_unsupported(model);
  if (!config.path()) return as_sentencepiece_does(model, config).finish();
  const std::string family = config.family();
  if (family != "LlamaTokenizer" && family != "llama")
    refuse_family("a SentencePiece model", family, "LlamaTokenizer");
  return as_transformers_does(model, config).finish();
}

}  // namespace inferometer::tokenizer
