#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.hpp"
#include "tokenizer/files/draft.hpp"
#include "tokenizer/files/files.hpp"
#include "tokenizer/files/readers.hpp"
#include "tokenizer/model.hpp"

// The numbers of fields and kinds are those of sentencepiece_model.proto.
namespace inferometer::tokenizer {
namespace {

[[noreturn]] void refuse_damaged() {
  throw Error{"is not a whole SentencePiece model", "the file may be damaged; get it again"};
}

// A field of a protobuf message.
struct Field {
  std::uint64_t tag = 0;
  std::uint64_t number = 0;
  std::string_view bytes;
};

std::string_view take(std::string_view& rest, std::uint64_t size) {
  if (size > rest.size()) refuse_damaged();
  const std::string_view taken = rest.substr(0, size);
  rest.remove_prefix(size);
  return taken;
}

std::uint64_t take_varint(std::string_view& rest) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take(rest, 1).front());
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
  refuse_damaged();
}

void each_field(std::string_view message, const auto& visit) {
  while (!message.empty()) {
    const std::uint64_t key = take_varint(message);
    Field field{.tag = key >> 3U};
    if (const std::uint64_t form = key & 7U; form == 0) {
      field.number = take_varint(message);
    } else if (form == 2) {
      field.bytes = take(message, take_varint(message));
    } else if (form == 1 || form == 5) {
      const std::string_view bytes = take(message, form == 1 ? 8 : 4);
      for (std::size_t i = 0; i < bytes.size(); ++i)
        field.number |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
    } else {
      refuse_damaged();
    }
    visit(field);
  }
}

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
  bool has_normalizer = false, rewrites_text = false, adds_space = true, trims_spaces = true;
};

Piece read_piece(std::string_view message) {
  Piece piece;
  each_field(message, [&](const Field& field) {
    if (field.tag == 1) piece.text = field.bytes;
    if (field.tag == 2) piece.score = std::bit_cast<float>(static_cast<std::uint32_t>(field.number));
    if (field.tag == 3) piece.kind = field.number;
  });
  if (piece.text.empty() || std::isnan(piece.score)) refuse_damaged();
  return piece;
}

void read_trainer(const Field& field, SentencePiece& model) {
  if (field.tag == 3) model.is_bpe = field.number == 2;
  if (field.tag == 24) model.space_is_suffix = field.number != 0;
  if (field.tag == 35) model.byte_fallback = field.number != 0;
  if (field.tag == 41) model.bos_id = field.number;
}

void read_normalizer(const Field& field, SentencePiece& model) {
  if (field.tag == 2 && !field.bytes.empty()) model.rewrites_text = true;
  if (field.tag == 3) model.adds_space = field.number != 0;
  if (field.tag == 4) model.trims_spaces = field.number != 0;
}

SentencePiece read_model_file(std::string_view bytes) {
  SentencePiece model;
  each_field(bytes, [&](const Field& field) {
    if (field.tag == 1) model.pieces.push_back(read_piece(field.bytes));
    if (field.tag == 2) each_field(field.bytes, [&](const Field& inner) { read_trainer(inner, model); });
    if (field.tag == 3) each_field(field.bytes, [&](const Field& inner) { read_normalizer(inner, model); });
    model.has_normalizer = model.has_normalizer || field.tag == 3;
  });
  if (!model.has_normalizer) refuse_damaged();  // It is written last.
  return model;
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

Document replacing(std::string_view text, std::string_view with) {
  return {{"type", "Replace"}, {"pattern", {{"String", text}}}, {"content", with}};
}

Draft draft_of(const SentencePiece& model, bool adds_space) {
  const auto unknown = std::ranges::find(model.pieces, Piece::unknown, &Piece::kind);
  if (unknown == model.pieces.end()) refuse_damaged();
  Draft draft;
  draft.root["model"] = {{"type", "BPE"},
                         {"unk_token", unknown->text},
                         {"fuse_unk", true},
                         {"byte_fallback", model.byte_fallback}};
  Document steps =
      Document::array({replacing(space_mark, " "), {{"type", "ByteFallback"}}, {{"type", "Fuse"}}});
  if (adds_space) steps.push_back({{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}});
  draft.root["decoder"] = {{"type", "Sequence"}, {"decoders", std::move(steps)}};
  return draft;
}

Draft as_sentencepiece_does(const SentencePiece& model, const ModelConfig& config) {
  Draft draft = draft_of(model, model.adds_space);
  Document steps = Document::array({replacing(" ", space_mark)});
  if (model.adds_space) steps.push_back({{"type", "Prepend"}, {"prepend", space_mark}});
  draft.root["normalizer"] = {{"type", "Sequence"}, {"normalizers", std::move(steps)}};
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
      draft.add_whole({{"content", piece.text}, {"found_as", piece.text}});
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
  draft.root["pre_tokenizer"] = {{"type", "Metaspace"},
                                 {"replacement", space_mark},
                                 {"split", false},
                                 {"add_prefix_space", adds_space},
                                 {"prepend_scheme", config.flag("legacy", false) ? "always" : "first"}};
  std::map<std::string, std::string> named{
      {"bos_token", "<s>"}, {"eos_token", "</s>"}, {"unk_token", "<unk>"}};
  draft.add_tokens_of(config, named);
  for (const Piece& piece : model.pieces) {
    draft.add_ranked(piece.text, draft.size(), draft.size());
    if (piece.kind == Piece::control || piece.kind == Piece::user_defined)
      draft.add_whole(
          {{"content", piece.text}, {"special", piece.kind == Piece::control}, {"normalized", false}});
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
