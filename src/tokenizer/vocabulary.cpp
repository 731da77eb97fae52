#include "tokenizer/vocabulary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tokenizer/hash.hpp"

namespace inferometer::tokenizer {

void Vocabulary::add(std::string_view text, TokenId id) {
  if (size_ * 2 >= slots_.size()) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 4))) {
      if (slot.text.size != absent) slots_[place(view(slot.text))] = slot;
    }
  }
  Slot& slot = slots_[place(text)];
  if (slot.text.size == absent) ++size_;
  slot = {{static_cast<std::uint32_t>(texts_.size()), static_cast<std::uint32_t>(text.size())}, id};
  texts_ += text;
  if (id >= by_id_.size()) by_id_.resize(id + 1);
  by_id_[id] = slot.text;
  longest_ = std::max(longest_, text.size());
}

std::optional<std::string_view> Vocabulary::text_of(TokenId id) const {
  if (id >= by_id_.size() || by_id_[id].size == absent) return std::nullopt;
  return view(by_id_[id]);
}

std::size_t Vocabulary::place(std::string_view text) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t index = hash_of(text, ends_of(text)) & mask;
  while (slots_[index].text.size != absent && view(slots_[index].text) != text) index = (index + 1) & mask;
  return index;
}

ByteTokens::ByteTokens(const Vocabulary& vocabulary) {
  for (std::size_t byte = 0; byte < ids_.size(); ++byte)
    ids_[byte] = vocabulary.find(fmt::format("<0x{:02X}>", byte));
}

bool ByteTokens::append(std::string_view bytes, std::vector<TokenId>& ids) const {
  if (!std::ranges::all_of(bytes, [&](unsigned char byte) { return ids_[byte].has_value(); })) return false;
  for (const char byte : bytes) ids.push_back(*ids_[static_cast<unsigned char>(byte)]);
  return true;
}

}  // namespace inferometer::tokenizer
