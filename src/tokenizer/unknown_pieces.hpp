#pragma once

#include <span>
#include <string_view>

#include "inferometer/tokenizer.hpp"

namespace inferometer::tokenizer {

// The built-in tokenizer has one id for all that it does not know, so different texts can look alike. This
// puts a hash of its piece, beyond the vocabulary, in the place of each. `ids` are those of `text`, which
// must be valid UTF-8. Another tokenizer's stay as they are.
void tell_unknown_pieces_apart(const Tokenizer& tokenizer, std::string_view text, std::span<TokenId> ids);

}  // namespace inferometer::tokenizer
