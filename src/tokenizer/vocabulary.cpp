#include "tokenizer/vocabulary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace inferometer::tokenizer {

void Vocabulary::add(std::string_view text, TokenId id) {
  if (entries_.size() * 2 >= slots_.size()) reserve(slots_.size());
  entries_.push_back(
      {static_cast<std::uint32_t>(texts_.size()), static_cast<std::uint32_t>(text.size()), id});
  texts_ += text;
  const auto number = static_cast<std::uint32_t>(entries_.size());
  if (index(number)) ++size_;
  while (id >= by_id_.size()) by_id_.push_back(0);
  has_repeats_ = has_repeats_ || by_id_[id] != 0 || size_ != number;
  by_id_[id] = number;
  longest_ = std::max(longest_, text.size());
}

void Vocabulary::reserve(std::size_t tokens) {
  if (tokens * 2 <= slots_.size()) return;
  texts_.reserve(tokens * 16);
  entries_.reserve(tokens);
  by_id_.reserve(tokens);
  slots_.assign(std::bit_ceil(tokens * 2), 0);
  for (std::uint32_t number = 1; number <= entries_.size(); ++number) index(number);
}

std::vector<std::optional<TokenId>> Vocabulary::find_all(std::span<const std::string_view> texts) const {
  std::vector<std::optional<TokenId>> ids(texts.size());
  std::array<std::uint64_t, 64> hashes;
  std::array<std::uint32_t, hashes.size()> numbers;
  std::array<std::uint32_t, hashes.size()> likely;
  for (std::size_t done = 0; done < texts.size(); done += hashes.size()) {
    const std::size_t count = std::min(hashes.size(), texts.size() - done);
    for (std::size_t i = 0; i < count; ++i) {
      hashes[i] = hash_of(texts[done + i]);
      __builtin_prefetch(&slots_[hashes[i] >> 32U & mask()]);
    }
    std::size_t likely_count = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
      numbers[i] = slots_[candidate(hashes[i] >> 32U, hashes[i])] & mask();
      __builtin_prefetch(&entries_[std::max(numbers[i], 1U) - 1]);
      likely[likely_count] = i;
      likely_count += numbers[i] != 0 ? 1U : 0U;
    }
    for (const std::uint32_t i : std::span{likely}.first(likely_count))
      __builtin_prefetch(view(numbers[i]).data());
    for (const std::uint32_t i : std::span{likely}.first(likely_count)) {
      const std::string_view text = texts[done + i];
      ids[done + i] = view(numbers[i]) == text ? entries_[numbers[i] - 1].id : find(text, hashes[i]);
    }
  }
  return ids;
}

// Returns whether its text is new.
bool Vocabulary::index(std::uint32_t number) {
  const std::uint64_t hash = hash_of(view(number));
  const std::uint32_t slot = (static_cast<std::uint32_t>(hash) & ~mask()) | number;
  return std::exchange(slots_[place(view(number), hash)], slot) == 0;
}

std::size_t Vocabulary::place(std::string_view text, std::uint64_t hash) const {
  std::size_t at = candidate(hash >> 32U, hash);
  while (slots_[at] != 0 && view(slots_[at] & mask()) != text) at = candidate(at + 1, hash);
  return at;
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
