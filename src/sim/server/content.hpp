#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.hpp"
#include "inferometer/tokenizer.hpp"

// What a reply says, and how long it is.
namespace inferometer::sim {

struct Token {
  std::string text;
  TokenId id = 0;
};

// Words that are one token each, in any order.
class WordPool {
 public:
  // Throws Error if the tokenizer has no such words.
  explicit WordPool(const Tokenizer& tokenizer);

  const Token& draw(Rng& rng) const { return words_[rng.below(words_.size())]; }
  // One with a character of several bytes. It is one token only if the vocabulary has such a word.
  const Token& non_ascii() const { return non_ascii_; }

  // True for a tokenizer that puts a space before every text, as Llama 2's does. A whole reply still counts
  // exactly, but a chunk counted alone has one token too many.
  bool drops_first_space() const { return drops_first_space_; }

 private:
  std::vector<Token> words_;
  Token non_ascii_;
  bool drops_first_space_ = false;
};

// As many tokens as the tokenizer counts in `text`, which join to give it back. None splits a character.
std::vector<Token> split_into_tokens(const Tokenizer& tokenizer, std::string_view text);

bool may_occur_in_a_reply(std::string_view text);

// From 1 to `limit`, spread as llm-d-inference-sim spreads the lengths of its replies.
std::int64_t draw_length_up_to(std::int64_t limit, Rng rng);
std::int64_t draw_unlimited_length(Rng rng);

}  // namespace inferometer::sim
