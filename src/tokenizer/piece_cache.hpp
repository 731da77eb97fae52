#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inferometer/tokenizer.hpp"
#include "tokenizer/hash.hpp"

namespace inferometer::tokenizer {

// Remembers the ids of pieces. A short piece that is one token costs one cache line to look up.
// It grows to hold a vocabulary's worth of words, and starts again when full.
class PieceCache {
 public:
  struct Key {
    std::string_view piece;
    Ends ends;
    std::uint64_t hash = 0;
  };

  // Also starts to load the piece's slot, so that making several keys before finding any hides the wait.
  Key key_of(std::string_view piece) const {
    const Ends ends = ends_of(piece);
    const std::uint64_t hash = hash_of(piece, ends);
    __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]);
    return {piece, ends, hash};
  }

  // Empty if not known. Valid until the next `add`.
  std::span<const TokenId> find(const Key& key) const {
    const auto& [piece, ends, hash] = key;
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t index = hash & mask; slots_[index].size != 0; index = (index + 1) & mask) {
      const Slot& slot = slots_[index];
      if (slot.ends != ends || slot.size != piece.size()) continue;
      if (slot.size > Ends::whole_up_to && texts_.compare(slot.text_start, slot.size, piece) != 0) continue;
      return {slot.count == 1 ? &slot.id_or_start : &ids_[slot.id_or_start], slot.count};
    }
    return {};
  }

  // `piece` must be new and not empty. Long ones seldom recur, and are left out.
  void add(std::string_view piece, std::span<const TokenId> ids);

 private:
  struct alignas(32) Slot {
    Ends ends;
    std::uint32_t hash = 0;
    std::uint16_t size = 0, count = 0;
    std::uint32_t id_or_start = 0;
    std::uint32_t text_start = 0;
  };

  void place(const Slot& slot);

  std::vector<Slot> slots_{256};
  std::size_t size_ = 0;
  std::string texts_;         // Of the pieces that their ends do not identify.
  std::vector<TokenId> ids_;  // Of the pieces of several tokens.
};

}  // namespace inferometer::tokenizer
