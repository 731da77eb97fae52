#include "tokenizer/piece_cache.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "tokenizer/hash.hpp"

namespace inferometer::tokenizer {
namespace {

constexpr std::size_t max_key_bytes = 15;
// The more new pieces the model gets at once, the less it waits; but a chunk's keys should stay in L1.
constexpr std::size_t max_batch = 4096, max_chunk = 256;
constexpr std::uint64_t long_key = std::uint64_t{1} << 62U, part_key = std::uint64_t{1} << 63U;
constexpr unsigned max_slot_bits = 17;
constexpr std::size_t max_pool_bytes = 1U << 21U;

// From 16 - n on, it keeps the first n of 16 bytes.
constexpr auto first_bytes = [] {
  std::array<std::uint8_t, 32> mask{};
  std::fill_n(mask.begin(), 16, 0xFF);
  return mask;
}();

}  // namespace

inline PieceCache::Key PieceCache::key_of(std::string_view text, Match piece) {
  const std::size_t size = piece.end - piece.start;
  const char* bytes = &text[piece.start];
  const std::uint64_t part = piece.is_part ? part_key : 0;
  if (size > max_key_bytes) [[unlikely]]
    return {hash_of({bytes, size}), part | long_key | size};
  Key key{};
  if (piece.start + sizeof key <= text.size()) [[likely]] {
    key.head = load<std::uint64_t>(bytes) & load<std::uint64_t>(&first_bytes[16 - size]);
    key.tail = load<std::uint64_t>(bytes + 8) & load<std::uint64_t>(&first_bytes[24 - size]);
  } else {
    for (std::size_t i = 0; i < size; ++i) {
      const std::uint64_t byte = std::uint64_t{load<std::uint8_t>(bytes + i)} << i % 8 * 8;
      key.head |= i < 8 ? byte : 0;
      key.tail |= i < 8 ? 0 : byte;
    }
  }
  key.tail |= part | std::uint64_t{size} << 56U;
  return key;
}

inline std::size_t PieceCache::home_of(Key key) const {
  return (key.head * 0x9E37'79B9'7F4A'7C15U + key.tail * 0xC2B2'AE3D'27D4'EB4FU) >> (64 - slot_bits_);
}

void PieceCache::append_ids(std::string_view text, std::span<const Match> pieces, std::vector<TokenId>& ids) {
  std::array<Slot*, max_batch> found;
  for (std::size_t count = 0; !pieces.empty(); pieces = pieces.subspan(count)) {
    count = std::min(max_batch, pieces.size());
    make_room(count);
    const auto chunk_at = [&](std::size_t at) { return std::min(max_chunk, count - at); };
    try {
      for (std::size_t at = 0; at < count; at += max_chunk)
        find_slots(text, pieces.subspan(at, chunk_at(at)), &found[at]);
      if (!new_slots_.empty()) fill_new_slots();
    } catch (...) {
      clear();  // Some slots have no ids yet.
      throw;
    }
    for (std::size_t at = 0; at < count; at += max_chunk)
      append_ids(std::span{found}.subspan(at, chunk_at(at)), ids);
  }
}

void PieceCache::make_room(std::size_t pieces) {
  const bool is_crowded = (size_ + pieces) * 2 > slots_.size();
  if ((is_crowded && slot_bits_ == max_slot_bits) ||
      texts_.size() + pool_.size() * sizeof(TokenId) > max_pool_bytes) {
    clear();
  } else if (is_crowded) {
    slot_bits_ += 3;  // Enough for any batch, and few steps mean few pages to clear.
    for (const Slot& slot : std::exchange(slots_, LargeVector<Slot>(std::size_t{1} << slot_bits_))) {
      if (slot.key.tail == 0) continue;
      std::size_t index = home_of(slot.key);
      while (slots_[index].key.tail != 0) index = (index + 1) & (slots_.size() - 1);
      slots_[index] = slot;
    }
  }
}

void PieceCache::clear() {
  std::ranges::fill(slots_, Slot{});
  size_ = 0;
  texts_.clear();
  pool_.clear();
  missed_.pieces.clear();
  new_slots_.clear();
}

void PieceCache::find_slots(std::string_view text, std::span<const Match> pieces, Slot** found) {
  std::array<Key, max_chunk> keys;
  // All the slots are being loaded before the first is needed.
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Key key = key_of(text, pieces[i]);
    Slot* home = &slots_[home_of(key)];
    __builtin_prefetch(home);
    keys[i] = key;
    found[i] = home;
  }
  std::array<std::uint32_t, max_chunk> elsewhere;
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < pieces.size(); ++i) {
    const Key& there = found[i]->key;
    elsewhere[count] = i;  // A branch here could not be predicted.
    count +=
        ((there.head ^ keys[i].head) | (there.tail ^ keys[i].tail) | (there.tail & long_key)) != 0 ? 1U : 0U;
  }
  for (const std::uint32_t i : std::span{elsewhere}.first(count)) __builtin_prefetch(found[i] + 1);
  for (const std::uint32_t i : std::span{elsewhere}.first(count))
    found[i] = &find_or_add(keys[i], {&text[pieces[i].start], pieces[i].end - pieces[i].start});
}

PieceCache::Slot& PieceCache::find_or_add(const Key& key, std::string_view piece) {
  const bool is_long = piece.size() > max_key_bytes;
  std::size_t index = home_of(key);
  for (; slots_[index].key.tail != 0; index = (index + 1) & (slots_.size() - 1)) {
    Slot& slot = slots_[index];
    if (slot.key.head != key.head || slot.key.tail != key.tail) continue;
    if (!is_long || std::string_view{&texts_[slot.ids[2]], piece.size()} == piece) return slot;
  }
  Slot& slot = slots_[index];
  slot.key = key;
  slot.ids[2] = static_cast<std::uint32_t>(texts_.size());
  if (is_long) texts_ += piece;
  ++size_;
  Batch::Piece& missed = missed_.pieces.emplace_back();
  missed.text = piece;
  missed.is_part = (key.tail & part_key) != 0;
  new_slots_.push_back(&slot);
  return slot;
}

void PieceCache::fill_new_slots() {
  missed_.ids.clear();
  encode_(missed_);
  missed_.ids.resize(missed_.ids.size() + 3);  // So that a slot's worth can be read anywhere.
  for (std::size_t i = 0; i < new_slots_.size(); ++i) {
    Slot& slot = *new_slots_[i];
    const std::span<const TokenId> ids = missed_.ids_of(missed_.pieces[i]);
    const auto count = static_cast<std::uint32_t>(ids.size());
    if ((slot.key.tail & long_key) == 0 && count > 0 && count <= slot.ids.size()) {
      std::memcpy(slot.ids.data(), ids.data(), sizeof slot.ids);
      slot.count = count;
    } else {
      slot.ids[0] = static_cast<std::uint32_t>(pool_.size());
      slot.ids[1] = count;
      pool_.insert(pool_.end(), ids.begin(), ids.end());
    }
  }
  missed_.pieces.clear();
  new_slots_.clear();
}

void PieceCache::append_ids(std::span<Slot* const> slots, std::vector<TokenId>& ids) {
  // Copies of a fixed size are quicker, and what they write too much is overwritten.
  constexpr std::size_t most = 16;
  std::array<TokenId, max_chunk * most> buffer;
  TokenId* end = buffer.data();
  for (const Slot* slot : slots) {
    if (const std::uint32_t count = slot->count; count > 0) [[likely]] {
      std::memcpy(end, slot->ids.data(), sizeof slot->ids);
      end += count;
      continue;
    }
    const std::span<const TokenId> rest = std::span{pool_}.subspan(slot->ids[0]);
    const std::size_t count = slot->ids[1];
    if (count <= most && rest.size() >= most) {
      std::memcpy(end, rest.data(), most * sizeof(TokenId));
      end += count;
    } else {
      ids.insert(ids.end(), buffer.data(), std::exchange(end, buffer.data()));
      ids.insert(ids.end(), rest.data(), rest.data() + count);
    }
  }
  ids.insert(ids.end(), buffer.data(), end);
}

}  // namespace inferometer::tokenizer
