#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "tokenizer/json.hpp"
#include "tokenizer/vocabulary.hpp"

namespace inferometer::tokenizer {

// What SentencePiece vocabularies write for a space.
constexpr std::string_view space_mark = "\u2581";

// Turns one piece of pre-tokenized text into ids.
class Model {
 public:
  virtual ~Model() = default;

  // Appends to `ids`. `piece` is valid UTF-8 and not empty.
  virtual void encode(std::string_view piece, std::vector<TokenId>& ids) const = 0;

  // The size of a first part of `piece` that gives the same ids when encoded alone. Cutting there lets a
  // model without a pre-tokenizer work on words, which can be cached.
  virtual std::size_t independent_prefix(std::string_view piece) const { return piece.size(); }

  const Vocabulary& vocabulary() const { return vocabulary_; }

 protected:
  // Reads a list of scored tokens, or an object from token to id.
  explicit Model(const Json& model);

  // The id of the token that `name` holds.
  TokenId required(const Json& name) const;

 private:
  Vocabulary vocabulary_;
};

std::unique_ptr<Model> read_model(const Json& model);
std::unique_ptr<Model> read_bpe(const Json& model);
std::unique_ptr<Model> read_unigram(const Json& model);

}  // namespace inferometer::tokenizer
