#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace inferometer {

// The standard alphabet, with padding.
std::string base64(std::string_view bytes);

// Takes the standard and the URL alphabet, with or without padding and line breaks. Absent for other text.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace inferometer
