#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Writes JSON where building a document first would cost too much.
namespace inferometer {

// Appends `text` in quotes. Broken UTF-8 becomes U+FFFD, so the result always parses.
void append_json_string(std::string& out, std::string_view text);

void append_integer(std::string& out, std::int64_t number);

std::string json_string(std::string_view text);

}  // namespace inferometer
