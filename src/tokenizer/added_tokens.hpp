#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "tokenizer/normalizer.hpp"
#include "tokenizer/trie.hpp"
#include "tokenizer/vocabulary.hpp"

namespace inferometer::tokenizer {

// Tokens that are found in the text before the model sees it, such as <|im_start|>.
class AddedTokens {
 public:
  enum class Stage : std::uint8_t { raw, normalized };
  struct Found {
    std::size_t start, end;  // With the space that the token absorbs.
    std::size_t resume;      // Where to look for the next.
    TokenId id;
  };

  AddedTokens(const Json& root, const Vocabulary& model, const Normalizer& normalizer);

  // The leftmost token at or after `from`, and of those the longest.
  std::optional<Found> find(Stage stage, std::string_view text, std::size_t from) const;

  const Vocabulary& vocabulary() const { return vocabulary_; }
  bool is_special(TokenId id) const { return id < special_.size() && special_[id]; }

 private:
  struct Token {
    TokenId id;
    bool single_word, strips_left, strips_right;
  };

  std::vector<Token> tokens_;
  Trie raw_, normalized_;  // To indices of `tokens_`.
  Vocabulary vocabulary_;
  std::vector<bool> special_;
};

}  // namespace inferometer::tokenizer
