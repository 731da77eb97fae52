#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/random.hpp"
#include "inferometer/tokenizer.hpp"

// What a reply says, and how long it is.
namespace inferometer::sim {

// Words that are one token each, in any order.
class WordPool {
 public:
  // Throws Error if the tokenizer has no such words.
  explicit WordPool(const Tokenizer& tokenizer);

  std::string_view draw(Rng& rng, bool starts_reply) const;

  // True for a tokenizer that puts a space before every text, as Llama 2's does. A whole reply still counts
  // exactly, but a chunk counted alone has one token too many.
  bool drops_first_space() const { return drops_first_space_; }

 private:
  std::vector<std::string> words_;
  bool drops_first_space_ = false;
};

bool may_occur_in_a_reply(std::string_view text);

// From 1 to `limit`, spread as llm-d-inference-sim spreads the lengths of its replies.
std::int64_t draw_length_up_to(std::int64_t limit, Rng rng);
std::int64_t draw_unlimited_length(Rng rng);

}  // namespace inferometer::sim
