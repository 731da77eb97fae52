#pragma once

#include <filesystem>
#include <string_view>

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

}  // namespace inferometer::tokenizer
