#pragma once

#include <string>
#include <string_view>

#include "base/utf8.hpp"

namespace inferometer {

// yaml-cpp reads the escapes \N and \_ as single bytes of Latin-1. Only for a scalar of a document in UTF-8.
inline std::string with_escapes_in_utf8(std::string_view scalar) {
  std::string text;
  while (!scalar.empty()) {
    const std::string_view character = scalar.substr(0, read_utf8(scalar).size);
    if (character == "\x85" || character == "\xA0") text += '\xC2';
    text += character;
    scalar.remove_prefix(character.size());
  }
  return text;
}

}  // namespace inferometer
