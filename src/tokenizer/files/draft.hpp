#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "inferometer/tokenizer.hpp"
#include "tokenizer/files/model_config.hpp"

namespace inferometer::tokenizer {

// A tokenizer.json that is being made from a model's other files, so that one pipeline runs them all.
class Draft {
 public:
  // As JSON, by name. The vocabulary, the added tokens and the post-processor are not among them.
  std::map<std::string_view, std::string> sections;
  // The tokens that frame a prompt; empty for none.
  std::string first, last;

  std::size_t size() const { return vocabulary_.size(); }
  void add(std::string text, std::size_t id);
  // A token that any two which spell it merge into. Lower ranks merge first.
  void add_ranked(std::string text, std::size_t id, std::size_t rank);
  // An item of `added_tokens`. Of those with one `content`, the first counts.
  void add_whole(json::Value token);
  // The config's added and special tokens, and the frame that it asks for. `named` has the defaults, such as
  // {"bos_token", "<s>"}, and gets the config's.
  void add_tokens_of(const ModelConfig& config, std::map<std::string, std::string>& named);

  // Bytes are spelled as characters, in the pieces that `pattern` matches. For none, GPT-2's.
  void use_bytes(std::string_view pattern, bool add_prefix_space = false);

  Tokenizer finish() &&;

 private:
  std::size_t id_of(const std::string& text) const;
  std::string post_processor() const;

  std::vector<std::pair<std::string, std::size_t>> vocabulary_;
  std::string ranks_;  // JSON items, each after a comma.
  std::vector<json::Value> added_;
  std::map<std::string, std::size_t> added_places_;
};

// Mistral's and SentencePiece's own code never finds such a token in a text. transformers does, and runs the
// models that have a config.
json::Value control_token(const std::string& text, const ModelConfig& config);

}  // namespace inferometer::tokenizer
