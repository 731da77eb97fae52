#include "tokenizer/builtin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/json_text.hpp"
#include "base/word_list.hpp"
#include "tokenizer/builtin_words.hpp"
#include "tokenizer/byte_level.hpp"
#include "tokenizer/pattern.hpp"

namespace inferometer::tokenizer {
namespace {

std::string builtin_json() {
  std::string vocabulary = R"("<|endoftext|>": 0, "<|unknown|>": 1)";
  int next = 2;
  const auto add = [&](std::string_view bytes) {
    std::string token;
    append_spelling(token, bytes);
    vocabulary += fmt::format(", {}: {}", json_string(token), next++);
  };
  for (int byte = 0; byte < 256; ++byte) add(std::string(1, static_cast<char>(byte)));
  for (const std::string_view word : items_of(builtin_words)) {
    add(word);
    add(fmt::format(" {}", word));
  }
  return R"({"added_tokens": [{"content": "<|endoftext|>", "special": true}, {"content": "<|unknown|>", "special": true}],
             "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
               {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": )" +
         json_string(builtin_pattern) + R"(}},
               {"type": "ByteLevel", "add_prefix_space": false, "use_regex": false}]},
             "decoder": {"type": "ByteLevel"},
             "model": {"type": "WordLevel", "unk_token": "<|unknown|>", "vocab": {)" +
         vocabulary + "}}}";
}

}  // namespace

Tokenizer builtin() {
  static const Tokenizer tokenizer = Tokenizer::from_json(builtin_json());
  return tokenizer;
}

void tell_unknown_pieces_apart(const Tokenizer& tokenizer, std::string_view text, std::span<TokenId> ids) {
  constexpr TokenId unknown = 1;
  if (std::ranges::find(ids, unknown) == ids.end() ||
      tokenizer.vocabulary_size() != builtin().vocabulary_size())
    return;
  static const Pattern pattern = Pattern::regex(builtin_pattern);
  std::vector<Match> pieces;
  pattern.find_all(text, pieces);
  if (pieces.size() != ids.size()) return;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const std::string_view piece = text.substr(pieces[i].start, pieces[i].end - pieces[i].start);
    if (ids[i] == unknown) ids[i] = static_cast<TokenId>(std::hash<std::string_view>{}(piece)) | 1U << 31U;
  }
}

}  // namespace inferometer::tokenizer
