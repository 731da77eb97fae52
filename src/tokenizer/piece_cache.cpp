#include "tokenizer/piece_cache.hpp"

namespace inferometer::tokenizer {
namespace {

constexpr std::size_t max_piece_size = 128;
constexpr std::size_t max_pieces = 1U << 16U;
constexpr std::size_t max_pool_bytes = 1U << 21U;

}  // namespace

void PieceCache::add(std::string_view piece, std::span<const TokenId> ids) {
  if (piece.size() > max_piece_size || ids.empty() || ids.size() > max_piece_size) return;
  if (size_ == max_pieces || texts_.size() + ids_.size() * sizeof(TokenId) > max_pool_bytes) {
    slots_.assign(slots_.size(), {});
    size_ = 0;
    texts_.clear();
    ids_.clear();
  }
  if (++size_ * 2 > slots_.size()) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
      if (slot.size != 0) place(slot);
    }
  }
  const Ends ends = ends_of(piece);
  place({.ends = ends,
         .hash = static_cast<std::uint32_t>(hash_of(piece, ends)),
         .size = static_cast<std::uint16_t>(piece.size()),
         .count = static_cast<std::uint16_t>(ids.size()),
         .id_or_start = ids.size() == 1 ? ids.front() : static_cast<std::uint32_t>(ids_.size()),
         .text_start = static_cast<std::uint32_t>(texts_.size())});
  if (piece.size() > Ends::whole_up_to) texts_ += piece;
  if (ids.size() > 1) ids_.insert(ids_.end(), ids.begin(), ids.end());
}

void PieceCache::place(const Slot& slot) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t index = slot.hash & mask;
  while (slots_[index].size != 0) index = (index + 1) & mask;
  slots_[index] = slot;
}

}  // namespace inferometer::tokenizer
