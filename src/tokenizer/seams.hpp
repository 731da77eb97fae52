#pragma once

#include <bitset>
#include <span>
#include <string_view>
#include <vector>

#include "tokenizer/pattern.hpp"
#include "tokenizer/vocabulary.hpp"

namespace inferometer::tokenizer {

// The places between two characters of three bytes that no token of a byte-level vocabulary reaches across.
// Chinese or Thai has no spaces, so its pieces seldom recur; the parts between its seams do.
class Seams {
 public:
  explicit Seams(const Vocabulary& vocabulary);

  // As Model::cut_into_parts.
  void cut(std::string_view text, std::span<const Match> pieces, std::vector<Match>& parts) const;

 private:
  void note(std::string_view token);
  bool is_seam(const char* at) const;

  // What is not a seam. Both may hold too much, which only costs time.
  std::bitset<1U << 19U> by_characters_;  // A hash of the two characters.
  std::bitset<1U << 16U> by_bytes_;       // For tokens with only some of their bytes.
};

}  // namespace inferometer::tokenizer
