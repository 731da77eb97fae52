#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "inferometer/tokenizer.hpp"

namespace inferometer::tokenizer {

// Pieces that a model encodes together, so that it can wait for the memory of all at once.
struct Batch {
  struct Piece {
    std::string_view text;             // Valid UTF-8, and not empty.
    bool is_part = false;              // The model has cut it out of a longer piece.
    std::size_t start = 0, count = 0;  // Of its ids.
  };

  std::span<TokenId> ids_of(const Piece& piece) { return std::span{ids}.subspan(piece.start, piece.count); }

  std::vector<Piece> pieces;
  std::vector<TokenId> ids;
};

}  // namespace inferometer::tokenizer
