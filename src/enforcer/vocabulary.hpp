#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inferometer/tokenizer.hpp"

namespace inferometer::enforcer {

// A trie lies flat, each node followed by those beneath it, so a walk is one pass that skips dead branches.
struct TrieNode {
  std::uint32_t size;  // Itself and its descendants.
  TokenId token;       // Or `none`. A token with the same bytes as another gets a sibling node.
  std::uint16_t depth;
  std::uint8_t byte;
  std::uint8_t plain;  // The most characters in a token here or beneath; 255 if one of them is not plain.
};

// The nodes of the tokens that start with `prefix`, after it.
std::span<const TrieNode> beneath(std::span<const TrieNode> trie, std::string_view prefix);

using Mask = std::vector<std::uint32_t>;

struct Vocabulary {
  Vocabulary(std::vector<std::string> all_tokens, std::vector<TokenId> ends);  // Throws Error.

  std::size_t mask_words() const { return (tokens.size() + 31) / 32; }

  std::vector<std::string> tokens;  // End tokens are empty.
  std::vector<TokenId> end_tokens;  // Sorted.
  std::size_t longest = 0;          // In bytes.
  std::vector<TrieNode> all;
  // Inside a string, the plain tokens come from a ready mask, and only the few others need a walk.
  std::vector<Mask> plain_up_to;  // By the number of characters. The last has all plain tokens.
  std::vector<TrieNode> not_plain;
  std::uint64_t fingerprint = 0;
};

inline void set_bit(std::span<std::uint32_t> mask, TokenId id) { mask[id / 32] |= 1U << id % 32; }

}  // namespace inferometer::enforcer
