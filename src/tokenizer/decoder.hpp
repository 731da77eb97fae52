#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tokenizer/json.hpp"

namespace inferometer::tokenizer {

// Turns tokens, as the vocabulary spells them, into text.
class Decoder {
 public:
  // What to do with bytes that are not a whole character.
  enum class Broken : std::uint8_t { replace, keep };
  using Tokens = std::vector<std::string>;
  using Step = std::function<void(Tokens&, Broken)>;

  explicit Decoder(const Json& root);

  std::string apply(Tokens tokens, Broken broken) const;

  // Whether all that it does is undo each token's byte-level spelling.
  bool only_unspells() const { return only_unspells_; }

 private:
  bool only_unspells_ = false;
  std::vector<Step> steps_;
};

}  // namespace inferometer::tokenizer
