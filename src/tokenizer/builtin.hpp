#pragma once

#include "inferometer/tokenizer.hpp"

#include <span>
#include <string_view>

namespace inferometer::tokenizer {

// Needs no file. It splits text by `builtin_pattern` and counts each piece as one token, known or not, so its
// counts are near those of real tokenizers. It knows 1,000 English words and the single bytes, and adds no
// BOS.
Tokenizer builtin();

// The built-in tokenizer has one id for all that it does not know, so different texts can look alike. This
// puts a hash of its piece, beyond the vocabulary, in the place of each. `ids` are those of `text`, which
// must be valid UTF-8. Another tokenizer's stay as they are.
void tell_unknown_pieces_apart(const Tokenizer& tokenizer, std::string_view text, std::span<TokenId> ids);

}  // namespace inferometer::tokenizer
