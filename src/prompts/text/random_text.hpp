#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "inferometer/tokenizer.hpp"
#include "prompts/text/word_pool.hpp"

namespace inferometer::workload {

struct CountedText {
  std::string text;
  std::int64_t tokens = 0;
};

// Random words of an exact length in tokens, with no space at either end, which a chat template would trim.
class RandomText {
 public:
  // Lengths count the special tokens, or not, as `special` says. Throws Error if they cannot be made exact.
  // `pool` is that of the tokenizer, if it has been found before.
  RandomText(Tokenizer tokenizer, SpecialTokens special, Seed seed,
             std::shared_ptr<const WordPool> pool = {});

  // Texts for different numbers differ in their first few words. `tokens` is at least `shortest()`.
  CountedText make(std::uint64_t number, std::int64_t tokens) const;

  // So many whole words, whatever their length in tokens.
  CountedText make_words(std::uint64_t number, std::int64_t words) const;

  // `start` and `more` tokens after it, which differ for different numbers and leave its own as they are.
  CountedText extend(const CountedText& start, std::uint64_t number, std::int64_t more) const;

  // Any text, cut or added to at its end until it has `tokens`.
  CountedText fit(std::string text, std::uint64_t number, std::int64_t tokens) const;

  std::int64_t shortest() const { return shortest_; }

 private:
  std::string compose(std::uint64_t number, std::int64_t words) const;
  CountedText adjust(std::string text, std::size_t kept, std::uint64_t number, std::int64_t tokens) const;
  bool starts_with_tokens_of(std::string_view text, std::string_view start) const;
  std::int64_t count(std::string_view text) const;
  bool samples_are_exact() const;

  Tokenizer tokenizer_;
  SpecialTokens special_;
  Rng rng_;
  std::shared_ptr<const WordPool> pool_;
  std::vector<std::uint16_t> opener_order_;
  bool one_token_each_;
  std::int64_t shortest_ = 1;
};

}  // namespace inferometer::workload
