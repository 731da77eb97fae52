#pragma once

#include <string>
#include <string_view>

// Byte-level vocabularies spell each byte as a visible character, such as U+0120 for a space.
namespace inferometer::tokenizer {

char32_t letter_for(unsigned char byte);
// `out` needs room for twice the bytes. Returns the end.
char* write_spelling(char* out, std::string_view bytes);
void append_spelling(std::string& out, std::string_view bytes);
// The result lies in `buffer`.
std::string_view spelled(std::string_view bytes, std::string& buffer);

// A token with any other character stands for itself.
void append_spelled_bytes(std::string& out, std::string_view token);

}  // namespace inferometer::tokenizer
