#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inferometer/tokenizer.hpp"
#include "tokenizer/hash.hpp"

namespace inferometer::tokenizer {

// Tokens as the file spells them, and their ids.
class Vocabulary {
 public:
  // A repeated text takes the later id.
  void add(std::string_view text, TokenId id);
  void reserve(std::size_t tokens);

  std::optional<TokenId> find(std::string_view text) const { return find(text, hash_of(text)); }
  // Together they wait for memory little longer than one alone would. There must be some tokens.
  std::vector<std::optional<TokenId>> find_all(std::span<const std::string_view> texts) const;
  std::optional<std::string_view> text_of(TokenId id) const {
    if (id >= by_id_.size() || by_id_[id] == 0) return std::nullopt;
    return view(by_id_[id]);
  }

  std::size_t size() const { return size_; }
  bool is_one_to_one() const { return !has_repeats_; }
  std::size_t id_limit() const { return by_id_.size(); }
  std::size_t longest() const { return longest_; }

 private:
  struct Entry {
    std::uint32_t start, size;
    TokenId id;
  };

  std::uint32_t mask() const { return static_cast<std::uint32_t>(slots_.size() - 1); }
  std::string_view view(std::uint32_t number) const {
    return {texts_.data() + entries_[number - 1].start, entries_[number - 1].size};
  }
  std::optional<TokenId> find(std::string_view text, std::uint64_t hash) const {
    const std::uint32_t number = slots_[place(text, hash)] & mask();
    return number == 0 ? std::nullopt : std::optional{entries_[number - 1].id};
  }
  // The first slot from `at` on that is empty or has these bits of the hash.
  std::size_t candidate(std::size_t at, std::uint64_t hash) const {
    while (slots_[at &= mask()] != 0 && (slots_[at] ^ static_cast<std::uint32_t>(hash)) > mask()) ++at;
    return at;
  }
  std::size_t place(std::string_view text, std::uint64_t hash) const;
  bool index(std::uint32_t number);

  std::string texts_;
  std::vector<Entry> entries_;  // Numbered from 1, so that 0 is none.
  std::vector<std::uint32_t> by_id_;
  // An entry's number, and above `mask()` some bits of its hash.
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(16);
  bool has_repeats_ = false;  // Of a text or an id.
  std::size_t size_ = 0;
  std::size_t longest_ = 0;
};

// The tokens <0x00> to <0xFF>, which spell what a vocabulary otherwise lacks.
class ByteTokens {
 public:
  ByteTokens() = default;
  explicit ByteTokens(const Vocabulary& vocabulary);

  // False, adding nothing, unless every byte has a token.
  bool append(std::string_view bytes, std::vector<TokenId>& ids) const;

 private:
  std::array<std::optional<TokenId>, 256> ids_{};
};

}  // namespace inferometer::tokenizer
