#pragma once

#include <string_view>
#include <vector>

#include "inferometer/tokenizer.hpp"
#include "tokenizer/files/model_config.hpp"

// One for each kind of file. They take its content, and throw an Error that does not name it.
namespace inferometer::tokenizer {

Tokenizer read_tekken(std::string_view json, const ModelConfig& config);
Tokenizer read_tiktoken(std::string_view text, const ModelConfig& config);
Tokenizer read_sentencepiece(std::string_view bytes, const ModelConfig& config);
Tokenizer read_merges(const json::Value& vocabulary, std::string_view merges, const ModelConfig& config);
Tokenizer read_word_pieces(std::string_view text, const ModelConfig& config);

// Without their ends, LF or CRLF.
std::vector<std::string_view> lines_of(std::string_view text);

// For a file whose meaning depends on Python code that we do not know. `kind` is such as "a WordPiece
// vocabulary".
[[noreturn]] void refuse_family(std::string_view kind, std::string_view family, std::string_view example);

}  // namespace inferometer::tokenizer
