#include "tokenizer/model.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "tokenizer/byte_level.hpp"

namespace inferometer::tokenizer {
namespace {

class WordLevel final : public Model {
 public:
  explicit WordLevel(const Json& model) : Model{model}, unknown_{required(model["unk_token"])} {}

 private:
  void append_ids(std::string_view piece, std::vector<TokenId>& ids) const override {
    ids.push_back(vocabulary().find(piece).value_or(unknown_));
  }

  TokenId unknown_;
};

class WordPiece final : public Model {
 public:
  explicit WordPiece(const Json& model)
      : Model{model},
        unknown_{required(model["unk_token"])},
        prefix_{model["continuing_subword_prefix"].text()},
        max_characters_{model["max_input_chars_per_word"].integer()} {}

 private:
  void append_ids(std::string_view piece, std::vector<TokenId>& ids) const override {
    const std::size_t before = ids.size();
    const auto characters = std::ssize(piece) - std::ranges::count_if(piece, is_utf8_continuation);
    if (characters <= max_characters_ && append_parts(piece, ids)) return;
    ids.resize(before);
    ids.push_back(unknown_);
  }

  bool append_parts(std::string_view rest, std::vector<TokenId>& ids) const {
    thread_local std::string candidate;
    for (std::string_view prefix; !rest.empty(); prefix = prefix_) {
      candidate.assign(prefix).append(rest.substr(0, vocabulary().longest()));
      std::optional<TokenId> id;
      while (candidate.size() > prefix.size()) {
        id = vocabulary().find(candidate);
        if (id) break;
        candidate.pop_back();
      }
      if (!id) return false;
      ids.push_back(*id);
      rest.remove_prefix(candidate.size() - prefix.size());
    }
    return true;
  }

  TokenId unknown_;
  std::string prefix_;
  std::int64_t max_characters_;
};

// Older files, such as GPT-2's and BERT's, do not name their model.
std::string_view type_of(const Json& model) {
  if (const auto type = model.find("type")) return type->text();
  if (model.find("merges")) return "BPE";
  if (model["vocab"].is_list()) return "Unigram";
  return model.find("max_input_chars_per_word") ? "WordPiece" : "WordLevel";
}

}  // namespace

Model::Model(const Json& model) {
  const Json tokens = model["vocab"];
  vocabulary_.reserve(tokens.likely_size());
  if (tokens.is_list()) {
    TokenId next = 0;
    tokens.each_item([&](const Json& item) { vocabulary_.add(item.pair()[0].text(), next++); });
  } else {
    tokens.each_member([&](std::string_view text, const Json& id) { vocabulary_.add(text, id.integer()); });
  }
  if (vocabulary_.size() == 0) tokens.refuse("is empty");
}

void Model::encode(Batch& batch, bool as_bytes) const {
  std::string spelling;
  for (Batch::Piece& piece : batch.pieces) {
    piece.start = batch.ids.size();
    append_ids(as_bytes ? spelled(piece.text, spelling) : piece.text, batch.ids);
    piece.count = batch.ids.size() - piece.start;
  }
}

TokenId Model::required(const Json& name) const {
  const auto id = vocabulary_.find(name.text());
  if (!id) name.refuse(fmt::format("names \"{}\", which is not in the vocabulary", excerpt(name.text(), 60)));
  return *id;
}

std::unique_ptr<Model> read_model(const Json& model) {
  const std::string_view type = type_of(model);
  if (type == "BPE") return read_bpe(model);
  if (type == "Unigram") return read_unigram(model);
  if (type == "WordPiece") return std::make_unique<WordPiece>(model);
  if (type == "WordLevel") return std::make_unique<WordLevel>(model);
  refuse_unknown("model", type);
}

}  // namespace inferometer::tokenizer
