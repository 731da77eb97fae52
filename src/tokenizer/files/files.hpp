#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "inferometer/tokenizer.hpp"
#include "tokenizer/files/model_config.hpp"

namespace inferometer::tokenizer {

// Where models keep their tokenizer, best first.
constexpr auto file_names = name_list("tokenizer.json", "tekken.json", "tiktoken.model", "tokenizer.model",
                                      "tokenizer.model.v7", "tokenizer.model.v3", "vocab.json", "vocab.txt",
                                      "spiece.model", "sentencepiece.bpe.model", "qwen.tiktoken");

constexpr std::string_view conversion_hint =
    "make a tokenizer.json in Python with "
    "transformers.AutoTokenizer.from_pretrained(MODEL).save_pretrained(FOLDER) "
    "and name FOLDER, or name a model that has one for the same vocabulary";

// Reads a file of the kind that its name tells; for any other name, a tokenizer.json. Every failure is an
// Error that names a file.
Tokenizer read_any(const std::filesystem::path& file, const FindFile& beside);

// One for each kind of file. They take its content, and throw an Error that does not name it.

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
