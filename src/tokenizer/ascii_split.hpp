#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace inferometer::tokenizer {

constexpr std::string_view gpt2_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// The size of a pattern's match at the start of a text, or 0 where only the regex engine can tell.
using Shortcut = std::size_t (*)(std::string_view text);

struct KnownPattern {
  std::string_view source;
  Shortcut shortcut;
};

// The split patterns of common models, with shortcuts for the words and punctuation of ASCII.
std::span<const KnownPattern> known_patterns();

}  // namespace inferometer::tokenizer
