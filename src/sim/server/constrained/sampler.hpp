#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "inferometer/enforcer.hpp"

namespace inferometer::sim {

// Stands in for a model under a constraint. Drawing evenly from a mask would give endless strings of noise,
// so it leans to words, short numbers and closing what is open.
class Sampler {
 public:
  explicit Sampler(const Tokenizer& tokenizer);

  const TokenIndex& index() const { return index_; }
  const std::string& bytes(TokenId id) const { return bytes_[id]; }

  // A whole output. It has over `limit` tokens only if the shortest has. Nothing if the vocabulary cannot
  // spell one. Throws Error if it takes seconds.
  std::optional<std::vector<TokenId>> sample(const Matcher& start, std::size_t limit, Rng rng) const;

 private:
  class Patience;
  class Walk;

  void shorten(Matcher matcher, std::size_t limit, std::vector<TokenId>& tokens,
               const Patience& patience) const;

  std::vector<std::string> bytes_;  // Empty for special tokens.
  TokenIndex index_;
  std::vector<TokenId> characters_;                      // Of one byte, without controls and the backslash.
  std::array<std::vector<TokenId>, 256> letter_runs_{};  // By their first letter.
  std::vector<TokenId> first_words_, later_words_;       // Without and with a space before them.
};

}  // namespace inferometer::sim
