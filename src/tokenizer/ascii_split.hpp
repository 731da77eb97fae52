#pragma once

#include <cstddef>
#include <string_view>

namespace inferometer::tokenizer {

constexpr std::string_view gpt2_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// The size of a pattern's match at the start of a text, or 0 where only the regex engine can tell.
using Shortcut = std::size_t (*)(std::string_view text);

// For the split patterns of common models, covers the words, numbers and punctuation of ASCII. Else null.
Shortcut shortcut_for(std::string_view pattern);

}  // namespace inferometer::tokenizer
