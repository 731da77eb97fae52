#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "inferometer/tokenizer.hpp"
#include "tokenizer/batch.hpp"
#include "tokenizer/pair_map.hpp"

namespace inferometer::tokenizer {

// The pairs of tokens that BPE joins.
class Merges {
 public:
  static constexpr std::uint32_t rank_limit = (1U << 24U) - 1;

  struct Merge {
    std::uint32_t rank = rank_limit;  // At the limit, there is no such merge.
    TokenId result = 0;
  };

  void reserve(std::size_t count) { pairs_.reserve(count); }
  void prefetch(TokenId left, TokenId right) const { pairs_.search(left, right); }
  void add(TokenId left, TokenId right, Merge merge) {
    pairs_.at(left, right) = merge;
    if ((left | right) < 256) of_bytes_[left * 256 + right] = merge;
  }

  // Merges the ids of each piece in place, the lowest rank first and of those the leftmost.
  void apply(Batch& batch) const;

 private:
  class ShortWord;
  const Merge& find(TokenId left, TokenId right) const {
    return (left | right) < 256 ? of_bytes_[left * 256 + right] : pairs_.find(left, right);
  }
  // Returns how many ids are left.
  std::size_t apply_to_long(std::span<TokenId> ids) const;

  PairMap<Merge> pairs_;
  // Again for the ids below 256. Most vocabularies give those to the bytes, from which every word starts.
  std::vector<Merge> of_bytes_ = std::vector<Merge>(std::size_t{256} * 256);
};

}  // namespace inferometer::tokenizer
