#pragma once

#include <string_view>
#include <vector>

#include "base/random.hpp"

namespace inferometer {

// `text` as reads might cut it. Seed 0 leaves it whole, and seed 1 gives single bytes.
inline std::vector<std::string_view> pieces_of(std::string_view text, Seed seed) {
  if (seed == 0) return {text};
  Rng rng{seed};
  std::vector<std::string_view> pieces;
  for (; !text.empty(); text.remove_prefix(pieces.back().size())) {
    pieces.push_back(text.substr(0, seed == 1 ? 1 : 1 + rng.below(40)));
  }
  return pieces;
}

}  // namespace inferometer
