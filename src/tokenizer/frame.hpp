#pragma once

#include <vector>

#include "inferometer/tokenizer.hpp"
#include "tokenizer/json.hpp"

namespace inferometer::tokenizer {

// The ids that the post-processor puts around a single text.
struct Frame {
  std::vector<TokenId> before, after;
};

Frame read_frame(const Json& root);

}  // namespace inferometer::tokenizer
