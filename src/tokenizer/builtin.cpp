#include "tokenizer/builtin.hpp"

#include <fmt/core.h>

#include "core/json_text.hpp"
#include "tokenizer/ascii_split.hpp"
#include "tokenizer/builtin_words.hpp"
#include "tokenizer/byte_level.hpp"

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
  for (std::string_view rest = builtin_words; !rest.empty();) {
    const std::string word{rest.substr(0, rest.find(' '))};
    add(word);
    add(" " + word);
    rest.remove_prefix(word.size() + 1);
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

}  // namespace inferometer::tokenizer
