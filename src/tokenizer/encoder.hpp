#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "tokenizer/added_tokens.hpp"
#include "tokenizer/model.hpp"
#include "tokenizer/normalizer.hpp"
#include "tokenizer/pre_tokenizer.hpp"

namespace inferometer::tokenizer {

// Takes text through added tokens, normalizer, pre-tokenizer and model.
class Encoder {
 public:
  explicit Encoder(const Json& root);

  // The ids lie in a buffer of this thread, until its next call on any encoder.
  std::span<const TokenId> encode(std::string_view text) const;

  const Vocabulary& model_vocabulary() const { return model_->vocabulary(); }
  const AddedTokens& added_tokens() const { return added_tokens_; }

 private:
  struct Workspace;
  Workspace& workspace() const;
  void find_added_tokens(AddedTokens::Stage stage, std::string_view text, bool first, Workspace& work) const;
  void split(std::size_t step, std::string_view text, bool first, Workspace& work) const;
  void encode_pieces(std::string_view text, std::span<const Match> pieces, Workspace& work) const;

  std::uint64_t serial_;  // Unlike an address, never reused.
  std::unique_ptr<Model> model_;
  Normalizer normalizer_;
  PreTokenizer pre_tokenizer_;
  AddedTokens added_tokens_;
};

// The ids that the post-processor puts around a single text.
struct Frame {
  std::vector<TokenId> before, after;
};

Frame read_frame(const Json& root);

}  // namespace inferometer::tokenizer
