#pragma once

#include "inferometer/tokenizer.hpp"

namespace inferometer::tokenizer {

// Needs no file. It splits text by `builtin_pattern` and counts each piece as one token, known or not, so its
// counts are near those of real tokenizers. It knows 1,000 English words and the single bytes, and adds no
// BOS.
Tokenizer builtin();

}  // namespace inferometer::tokenizer
