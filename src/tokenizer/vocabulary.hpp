#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inferometer/tokenizer.hpp"

namespace inferometer::tokenizer {

// Tokens as the file spells them, and their ids.
class Vocabulary {
 public:
  // A repeated text takes the later id.
  void add(std::string_view text, TokenId id);

  std::optional<TokenId> find(std::string_view text) const {
    const Slot& slot = slots_[place(text)];
    return slot.text.size == absent ? std::nullopt : std::optional{slot.id};
  }
  std::optional<std::string_view> text_of(TokenId id) const;

  std::size_t size() const { return size_; }
  std::size_t id_limit() const { return by_id_.size(); }
  std::size_t longest() const { return longest_; }

 private:
  static constexpr std::uint32_t absent = ~std::uint32_t{0};
  struct Extent {
    std::uint32_t start = 0, size = absent;
  };
  struct Slot {
    Extent text;
    TokenId id = 0;
  };

  std::string_view view(Extent text) const { return std::string_view{texts_}.substr(text.start, text.size); }
  std::size_t place(std::string_view text) const;

  std::string texts_;
  std::vector<Extent> by_id_;
  std::vector<Slot> slots_{16};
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
