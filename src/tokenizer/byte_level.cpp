#include "tokenizer/byte_level.hpp"

#include <array>
#include <cstring>

#include "base/characters.hpp"

namespace inferometer::tokenizer {
namespace {

struct Alphabet {
  std::array<char32_t, 256> letter_of{};
  std::array<std::array<char, 2>, 256> spelling_of{};  // The letter in UTF-8.
  std::array<int, 256 + 68> byte_of{};                 // -1 for none.
};

constexpr Alphabet alphabet = [] {
  Alphabet made;
  made.byte_of.fill(-1);
  char32_t spare = 256;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    const char32_t letter = made.letter_of[byte] = visible ? byte : spare++;
    made.byte_of[letter] = static_cast<int>(byte);
    made.spelling_of[byte] = {static_cast<char>(letter), 0};
    if (letter >= 0x80)
      made.spelling_of[byte] = {static_cast<char>(0xC0U | letter >> 6U),
                                static_cast<char>(0x80U | (letter & 0x3FU))};
  }
  return made;
}();

}  // namespace

char32_t letter_for(unsigned char byte) { return alphabet.letter_of[byte]; }

char* write_spelling(char* out, std::string_view bytes) {
  for (const char byte : bytes) {
    const std::array<char, 2>& spelling = alphabet.spelling_of[static_cast<unsigned char>(byte)];
    std::memcpy(out, spelling.data(), 2);
    out += 1 + (static_cast<unsigned char>(spelling[1]) >> 7U);
  }
  return out;
}

void append_spelling(std::string& out, std::string_view bytes) {
  const std::size_t start = out.size();
  out.resize(start + 2 * bytes.size());
  out.resize(static_cast<std::size_t>(write_spelling(&out[start], bytes) - out.data()));
}

std::string_view spelled(std::string_view bytes, std::string& buffer) {
  buffer.clear();
  append_spelling(buffer, bytes);
  return buffer;
}

void append_spelled_bytes(std::string& out, std::string_view token) {
  const std::size_t start = out.size();
  bool known = true;
  each_character(token, [&](char32_t code, std::string_view) {
    known = known && code < alphabet.byte_of.size() && alphabet.byte_of[code] >= 0;
    if (known) out += static_cast<char>(alphabet.byte_of[code]);
  });
  if (!known) out.erase(start).append(token);
}

}  // namespace inferometer::tokenizer
