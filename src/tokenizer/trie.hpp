#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "tokenizer/pair_map.hpp"

namespace inferometer::tokenizer {

// Finds the keys that a text starts with.
class Trie {
 public:
  // Replaces the value of an equal key. An empty key is never found.
  void add(std::string_view key, std::uint32_t value) {
    std::uint32_t parent = 0;
    for (std::size_t i = 0; i < key.size(); ++i) {
      const auto byte = static_cast<unsigned char>(key[i]);
      Node& node = i == 0 ? first_[byte] : deeper_.at(parent, byte);
      if (i == 0 && node.number == 0) first_bytes_ += key.front();
      if (node.number == 0) node.number = ++size_;
      if (i + 1 == key.size()) node.value = value;
      parent = node.number;
    }
  }

  // The first place from `at` on where a key may start, or npos.
  std::size_t next_candidate(std::string_view text, std::size_t at) const {
    if (first_bytes_.empty()) return std::string_view::npos;
    if (first_bytes_.size() == 1) return text.find(first_bytes_.front(), at);
    while (at < text.size() && first_[static_cast<unsigned char>(text[at])].number == 0) ++at;
    return at < text.size() ? at : std::string_view::npos;
  }

  // Calls `visit(size, value)`, shortest key first. `text` must not be empty.
  void each_prefix(std::string_view text, auto&& visit) const {
    const Node* node = &first_[static_cast<unsigned char>(text.front())];
    for (std::size_t size = 1; node->number != 0; ++size) {
      if (node->value != no_value) visit(size, node->value);
      if (size == text.size()) break;
      node = &deeper_.find(node->number, static_cast<unsigned char>(text[size]));
    }
  }

 private:
  static constexpr std::uint32_t no_value = ~std::uint32_t{0};
  struct Node {
    std::uint32_t number = 0;
    std::uint32_t value = no_value;
  };

  std::array<Node, 256> first_{};
  std::string first_bytes_;
  PairMap<Node> deeper_;
  std::uint32_t size_ = 0;
};

}  // namespace inferometer::tokenizer
