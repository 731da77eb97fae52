#pragma once

#include <cstddef>

#include "base/error.hpp"

namespace inferometer::tokenizer {

// Steps that each lengthen a text would together fill memory. The most that a real one adds is NFKC's
// 11-fold.
inline void limit_growth(std::size_t size, std::size_t original_size) {
  if (size > 64 * original_size + 4096)
    throw Error{"the tokenizer makes the text over 64 times longer",
                "check its normalizer, pre-tokenizer and decoder"};
}

}  // namespace inferometer::tokenizer
