#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "prompts/source.hpp"
#include "prompts/text/word_pool.hpp"

namespace inferometer::workload {

// Prompts made of blocks, where equal ids give equal tokens and different ids different ones. Special tokens
// at the start count towards the first block, so that blocks end where a server's cache blocks do.
class BlockText {
 public:
  BlockText(const DataInputs& inputs, std::int64_t block_size);

  // A shorter prompt is the start of a longer one. What `ids` do not cover is the ticket's own text, and
  // each stage has other text for the same ids.
  CountedText make(std::span<const std::uint64_t> ids, const Ticket& ticket) const;

 private:
  std::string compose(std::span<const std::uint64_t> ids, const Ticket& ticket) const;
  void append_block(std::string& text, Rng rng, std::uint64_t first, std::int64_t tokens) const;
  bool samples_are_exact() const;

  Tokenizer tokenizer_;
  SpecialTokens special_;
  Seed seed_;
  WordPool pool_;
  std::int64_t block_size_;
  std::int64_t special_tokens_, leading_tokens_;
  bool one_token_each_ = true;
};

// The longest start of `text` that has at most `tokens`, cut between characters.
CountedText cut_to(std::string text, std::int64_t tokens, const Tokenizer& tokenizer, SpecialTokens special);

}  // namespace inferometer::workload
