#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "inferometer/tokenizer.hpp"

namespace inferometer::workload {

// A space and some letters, in a size that one instruction copies.
struct Word {
  std::array<char, 15> bytes{};
  std::uint8_t size = 0;

  std::string_view spaced() const { return {bytes.data(), size}; }
  std::string_view bare() const { return spaced().substr(1); }
};

// Neither list is empty, and 16 bits hold a place in either.
struct WordPool {
  std::vector<Word> words;
  std::vector<Word> openers;  // For a text's start, where no space comes first.
  // Whether an opener and any words after it are one token each.
  bool one_token_each = false;
};

WordPool find_words(const Tokenizer& tokenizer);

}  // namespace inferometer::workload
