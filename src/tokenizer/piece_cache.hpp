#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inferometer/tokenizer.hpp"
#include "tokenizer/batch.hpp"
#include "tokenizer/large_vector.hpp"
#include "tokenizer/pattern.hpp"

namespace inferometer::tokenizer {

// Remembers the ids of pieces. A short piece of a few tokens costs one cache line to look up.
// It grows to hold a vocabulary's worth of words, and starts again when full.
class PieceCache {
 public:
  // Gives ids to the pieces that are not remembered.
  using Encode = std::function<void(Batch&)>;

  explicit PieceCache(Encode encode) : encode_{std::move(encode)} {}

  // The pieces lie within `text`, and none is empty.
  void append_ids(std::string_view text, std::span<const Match> pieces, std::vector<TokenId>& ids);

 private:
  // Up to 15 bytes, or a hash of more, and then the size and whether it is a part.
  struct Key {
    std::uint64_t head, tail;
  };
  struct alignas(32) Slot {
    Key key{};
    // With a count of 0, the ids are in the pool, and these are their start and count and the text's start.
    std::array<std::uint32_t, 3> ids{};
    std::uint32_t count = 0;
  };

  static Key key_of(std::string_view text, Match piece);
  std::size_t home_of(Key key) const;
  void make_room(std::size_t pieces);
  void clear();
  void find_slots(std::string_view text, std::span<const Match> pieces, Slot** found);
  Slot& find_or_add(const Key& key, std::string_view piece);
  void fill_new_slots();
  void append_ids(std::span<Slot* const> slots, std::vector<TokenId>& ids);

  Encode encode_;
  unsigned slot_bits_ = 11;
  LargeVector<Slot> slots_ = LargeVector<Slot>(std::size_t{1} << slot_bits_);
  std::size_t size_ = 0;
  std::string texts_;  // Of the pieces that their keys do not identify.
  std::vector<TokenId> pool_;
  Batch missed_;
  std::vector<Slot*> new_slots_;  // For `missed_`.
};

}  // namespace inferometer::tokenizer
