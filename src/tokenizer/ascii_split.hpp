#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace inferometer::tokenizer {

constexpr std::string_view gpt2_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// The built-in tokenizer's. It is GPT-2's for Latin script. Real tokenizers take about one character of
// Chinese, Japanese or Korean at a time, and about three of other scripts.
constexpr std::string_view builtin_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{Latin}+| ?[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]| ?\p{L}{1,3}|)"
    R"( ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// The size of a pattern's match at the start of a text, or 0 where only the regex engine can tell.
using Shortcut = std::size_t (*)(std::string_view text);

struct KnownPattern {
  std::string_view source;
  Shortcut shortcut;
};

// The split patterns of common models, with shortcuts for the words and punctuation of ASCII.
std::span<const KnownPattern> known_patterns();

}  // namespace inferometer::tokenizer
