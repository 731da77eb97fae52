#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/json.hpp"

namespace inferometer::tokenizer {

class Normalizer {
 public:
  using Step = std::function<void(std::string& out, std::string_view text)>;
  using Buffers = std::array<std::string, 2>;

  explicit Normalizer(const Json& root);

  // The result is `text` or lies in `buffers`.
  std::string_view apply(std::string_view text, Buffers& buffers) const;

 private:
  void add_bert(const Json& step);

  std::vector<Step> steps_;
};

// SentencePiece's compiled table of replacements.
Normalizer::Step read_precompiled(const Json& step);

}  // namespace inferometer::tokenizer
