#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "tokenizer/batch.hpp"
#include "tokenizer/json.hpp"
#include "tokenizer/pattern.hpp"
#include "tokenizer/vocabulary.hpp"

namespace inferometer::tokenizer {

// What SentencePiece vocabularies write for a space.
constexpr std::string_view space_mark = "\u2581";

// Turns one piece of pre-tokenized text into ids.
class Model {
 public:
  virtual ~Model() = default;

  // With `as_bytes`, the pieces are still to get their byte-level spelling.
  virtual void encode(Batch& batch, bool as_bytes) const;

  // Cuts pieces into parts that give the same ids when encoded alone. Parts recur, so they can be cached,
  // where a pre-tokenizer leaves long pieces or there is none. `parts` stays empty if nothing is cut.
  virtual void cut_into_parts(std::string_view /*text*/, std::span<const Match> /*pieces*/, bool /*as_bytes*/,
                              std::vector<Match>& /*parts*/) const {}

  const Vocabulary& vocabulary() const { return vocabulary_; }

 protected:
  // Reads a list of scored tokens, or an object from token to id.
  explicit Model(const Json& model);

  // The id of the token that `name` holds.
  TokenId required(const Json& name) const;

 private:
  // Appends to `ids`. `piece` is valid UTF-8 and not empty.
  virtual void append_ids(std::string_view piece, std::vector<TokenId>& ids) const = 0;

  Vocabulary vocabulary_;
};

std::unique_ptr<Model> read_model(const Json& model);
std::unique_ptr<Model> read_bpe(const Json& model);
std::unique_ptr<Model> read_unigram(const Json& model);

}  // namespace inferometer::tokenizer
