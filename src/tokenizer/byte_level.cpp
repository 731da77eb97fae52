#include "tokenizer/byte_level.hpp"

#include <array>

#include "base/characters.hpp"

namespace inferometer::tokenizer {
namespace {

struct Alphabet {
  std::array<char32_t, 256> letter_of{};
  std::array<int, 256 + 68> byte_of{};  // -1 for none.
};

constexpr Alphabet alphabet = [] {
  Alphabet made;
  made.byte_of.fill(-1);
  char32_t spare = 256;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    made.letter_of[byte] = visible ? byte : spare++;
    made.byte_of[made.letter_of[byte]] = static_cast<int>(byte);
  }
  return made;
}();

}  // namespace

void append_spelling(std::string& out, std::string_view bytes) {
  for (const char byte : bytes) append_utf8(out, alphabet.letter_of[static_cast<unsigned char>(byte)]);
}

void append_spelled_bytes(std::string& out, std::string_view token) {
  const std::size_t start = out.size();
  bool spelled = true;
  each_character(token, [&](char32_t code, std::string_view) {
    spelled = spelled && code < alphabet.byte_of.size() && alphabet.byte_of[code] >= 0;
    if (spelled) out += static_cast<char>(alphabet.byte_of[code]);
  });
  if (!spelled) out.erase(start).append(token);
}

}  // namespace inferometer::tokenizer
