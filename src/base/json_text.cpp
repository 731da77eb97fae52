#include "base/json_text.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cstring>

#include "base/utf8.hpp"

namespace inferometer {
namespace {

// How many leading bytes are ASCII that needs no escape. Prompts are long, so this tests eight at a time.
std::size_t plain_prefix(std::string_view text) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::size_t size = 0;
  for (std::uint64_t word = 0; size + sizeof word <= text.size(); size += sizeof word) {
    std::memcpy(&word, &text[size], sizeof word);
    const std::uint64_t top_bits =
        word | (word - ones * 0x20) | ((word ^ (ones * '"')) - ones) | ((word ^ (ones * '\\')) - ones);
    if ((top_bits & (ones * 0x80)) != 0) break;
  }
  for (; size < text.size(); ++size) {
    const auto byte = static_cast<unsigned char>(text[size]);
    if (byte < 0x20 || byte >= 0x80 || byte == '"' || byte == '\\') break;
  }
  return size;
}

void append_escaped(std::string& out, char32_t code) {
  constexpr std::string_view escaped = "\"\\\n\r\t";
  constexpr std::string_view letters = "\"\\nrt";
  const std::size_t at = code < 0x80 ? escaped.find(static_cast<char>(code)) : std::string_view::npos;
  if (at != std::string_view::npos) {
    out += '\\';
    out += letters[at];
  } else if (code < 0x20) {
    out += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(code));
  } else {
    append_utf8(out, code);
  }
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  while (true) {
    const std::size_t plain = plain_prefix(text);
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const Utf8Character next = read_utf8(text);
    append_escaped(out, next.code);
    text.remove_prefix(next.size);
  }
  out += '"';
}

void append_integer(std::string& out, std::int64_t number) {
  std::array<char, 20> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
  out.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
}

std::string json_string(std::string_view text) {
  std::string out;
  append_json_string(out, text);
  return out;
}

}  // namespace inferometer
