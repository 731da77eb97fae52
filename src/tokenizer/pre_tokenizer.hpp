#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/json.hpp"
#include "tokenizer/pattern.hpp"

namespace inferometer::tokenizer {

// What one step cut a text into. It is reused, so that cutting seldom allocates.
struct Pieces {
  std::string_view text;       // The step's input, or `rewritten`.
  std::vector<Match> extents;  // Within `text`; none is empty.
  std::string rewritten;
  std::vector<Match> matches;
};

struct PreTokenizer {
  // Rewrites `pieces.text` if it needs to, and appends to `pieces.extents`. `first` marks the start of the
  // input.
  using Step = std::function<void(Pieces& pieces, bool first)>;

  explicit PreTokenizer(const Json& root);

  std::vector<Step> steps;
  // The last pieces still need their byte-level spelling. Leaving that to the caller lets its cache skip it.
  bool needs_spelling = false;
};

// Where Metaspace adds a space before the text.
enum class Prepend : std::uint8_t { always, first, never };
Prepend read_prepend(const Json& metaspace);

}  // namespace inferometer::tokenizer
