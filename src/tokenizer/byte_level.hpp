#pragma once

#include <string>
#include <string_view>

// Byte-level vocabularies spell each byte as a visible character, such as U+0120 for a space.
namespace inferometer::tokenizer {

void append_spelling(std::string& out, std::string_view bytes);

// A token with any other character stands for itself.
void append_spelled_bytes(std::string& out, std::string_view token);

}  // namespace inferometer::tokenizer
