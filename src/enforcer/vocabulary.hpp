#pragma once

#include <array>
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

using Trie = std::vector<TrieNode>;

// The nodes of the tokens that start with `prefix`, after it.
std::span<const TrieNode> beneath(std::span<const TrieNode> trie, std::string_view prefix);

using Mask = std::vector<std::uint32_t>;

// Most tokens are one plain byte and then letters. Under a pattern that takes any run of those letters, they
// need no walk.
struct Words {
  // Those with one first byte.
  struct Group {
    std::vector<TokenId> tokens;       // The shortest first.
    std::vector<std::uint32_t> up_to;  // How many have at most this many bytes after the first.
  };

  std::string_view letters;
  Trie trie;
  std::array<Group, 128> groups;
  std::size_t longest = 0;  // Run of letters.
};

struct Vocabulary {
  Vocabulary(std::vector<std::string> all_tokens, std::vector<TokenId> ends);  // Throws Error.

  std::size_t mask_words() const { return (tokens.size() + 31) / 32; }
  // Each token is in one of them.
  std::array<std::span<const TrieNode>, 3> tries() const { return {words[0].trie, words[1].trie, not_words}; }

  std::vector<std::string> tokens;  // End tokens are empty.
  std::vector<TokenId> end_tokens;  // Sorted.
  std::size_t longest = 0;          // In bytes.
  std::array<Words, 2> words{
      {{"abcdefghijklmnopqrstuvwxyz"}, {"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"}}};
  Trie not_words;
  // Inside a string, the plain tokens come from a ready mask, and only the few others need a walk.
  std::vector<Mask> plain_up_to;  // By the number of characters. The last has all plain tokens.
  Trie not_plain;
  Trie not_plain_in_json;  // Those of them that could follow a character of a JSON string.
  std::vector<TokenId> with_quote;
  std::uint64_t fingerprint = 0;
};

inline void set_bit(std::span<std::uint32_t> mask, TokenId id) { mask[id / 32] |= 1U << id % 32; }

}  // namespace inferometer::enforcer
