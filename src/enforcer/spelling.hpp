#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "enforcer/characters.hpp"

// How characters are written in bytes: as UTF-8 and, in JSON strings, as escapes.
namespace inferometer::enforcer {

// The characters that most tokens are made of, and that free text takes as they are. Without the line
// separators and controls, so that "." in a regex and the usual grammars' strings take them all.
constexpr std::array<Range, 6> plain_characters{
    {{0x20, 0x21}, {0x23, 0x5B}, {0x5D, 0x7E}, {0xA0, 0x2027}, {0x202A, 0xD7FF}, {0xE000, last_code}}};

constexpr bool is_plain_ascii(Range range) {
  return std::ranges::any_of(plain_characters, [&](Range plain) {
    return plain.last < 0x80 && plain.first <= range.first && range.last <= plain.last;
  });
}

constexpr std::string_view escape_letters = "\"\\/bfnrt";
constexpr std::string_view escape_meanings = "\"\\/\b\f\n\r\t";

// The fewest bytes that spell some character of `range`.
constexpr std::uint32_t fewest_bytes(Range range, bool quoted) {
  std::uint32_t fewest = 6;
  for (char32_t code = range.first; code <= range.last; ++code) {
    if (!quoted || (code >= 0x20 && code != '"' && code != '\\')) {
      return std::min(fewest,
                      1U + (code > 0x7F ? 1U : 0U) + (code > 0x7FF ? 1U : 0U) + (code > 0xFFFF ? 1U : 0U));
    }
    if (escape_meanings.find(static_cast<char>(code)) != std::string_view::npos) fewest = 2;
  }
  return fewest;
}

// Part of one character.
struct Spelling {
  enum class Form : std::uint8_t {
    whole,    // `code` is the character.
    utf8,     // `left` more bytes follow.
    settled,  // The same, but it no longer matters which.
    escape,   // After a backslash.
    unit,     // `left` more hex digits follow.
    pair      // After a high surrogate, `left` more bytes of "\uDC00" follow.
  };
  Form form = Form::whole;
  std::uint8_t left = 0;
  char32_t code = 0;

  // With one more byte. After `whole` that starts a new character; a closing quote is not one.
  constexpr std::optional<Spelling> after(std::uint8_t byte, bool quoted) const {
    if (form == Form::whole) return starting_with(byte, quoted);
    if (form == Form::escape) {
      if (byte == 'u') return Spelling{Form::unit, 4};
      const std::size_t index = escape_letters.find(static_cast<char>(byte));
      if (index == std::string_view::npos) return std::nullopt;
      return Spelling{Form::whole, 0, static_cast<char32_t>(escape_meanings[index])};
    }
    return form == Form::unit || form == Form::pair ? after_in_unit(byte) : after_in_utf8(byte);
  }

  // Calls `visit(range, bytes)` with the characters that this may become, and how many more bytes they need.
  constexpr void each_outcome(auto&& visit) const {
    const auto visit_clamped = [&](Range range, Range limits, char32_t base, unsigned shift, unsigned bytes) {
      const char32_t first = std::max(range.first, limits.first);
      const char32_t last = std::min(range.last, limits.last);
      if (first > last) return;
      visit(Range{base + ((first - limits.first) << shift), base + ((last - limits.first + 1) << shift) - 1},
            bytes);
    };
    if (form == Form::utf8) {
      visit(utf8_range(), left);
    } else if (form == Form::escape) {
      for (const char meaning : escape_meanings) {
        const auto character = static_cast<char32_t>(meaning);
        visit(Range{character, character}, 1U);
      }
      visit(Range{0, 0xFFFF}, 5U);
      visit(Range{0x10000, last_code}, 11U);
    } else if (form == Form::unit) {
      visit(padded(4U * left), left);
      visit_clamped(padded(4U * left), {0xD800, 0xDBFF}, 0x10000, 10, left + 6U);
    } else if (form == Form::pair) {
      const Range units = padded(4U * std::min<unsigned>(left, 4));
      visit_clamped({units.first & 0xFFFFU, units.last & 0xFFFFU}, {0xDC00, 0xDFFF},
                    0x10000 + ((units.first >> 16U & 0x3FFU) << 10U), 0, left);
    }
  }

  constexpr Range padded(unsigned bits) const { return {code << bits, code << bits | ((1U << bits) - 1)}; }

  // A lead byte with no bits of its own would otherwise allow overlong forms.
  constexpr Range utf8_range() const {
    const Range range = padded(6U * left);
    const char32_t shortest = left == 3 ? 0x10000 : 0x800;
    return {code == 0 ? shortest : range.first, std::min(range.last, last_code)};
  }

 private:
  static constexpr std::optional<Spelling> starting_with(std::uint8_t byte, bool quoted) {
    if (quoted && byte == '\\') return Spelling{Form::escape};
    if (quoted && (byte < 0x20 || byte == '"')) return std::nullopt;
    if (byte < 0x80) return Spelling{Form::whole, 0, byte};
    if (byte < 0xC2 || byte > 0xF4) return std::nullopt;
    const unsigned more = 1U + (byte >= 0xE0 ? 1U : 0U) + (byte >= 0xF0 ? 1U : 0U);
    return Spelling{Form::utf8, static_cast<std::uint8_t>(more), byte & (0x3FU >> more)};
  }

  constexpr std::optional<Spelling> after_in_utf8(std::uint8_t byte) const {
    if ((byte & 0xC0U) != 0x80) return std::nullopt;
    Spelling next{left == 1 ? Form::whole : form, static_cast<std::uint8_t>(left - 1)};
    if (form == Form::settled) return next;
    next.code = code << 6U | (byte & 0x3FU);
    const char32_t first = next.padded(6U * next.left).first;
    if (first < utf8_range().first || first > last_code) return std::nullopt;
    return next;
  }

  constexpr std::optional<Spelling> after_in_unit(std::uint8_t byte) const {
    Spelling next{form, static_cast<std::uint8_t>(left - 1), code};
    if (left > 4)
      return static_cast<char>(byte) == (left == 6 ? '\\' : 'u') ? std::optional{next} : std::nullopt;
    const std::size_t digit =
        std::string_view{"0123456789abcdef"}.find(static_cast<char>(byte < 'A' ? byte : byte | 0x20U));
    if (digit == std::string_view::npos) return std::nullopt;
    next.code = code << 4U | static_cast<char32_t>(digit);
    if (next.left > 0) return next;
    if (form == Form::unit) {
      return next.code >> 10U == 0xD800 >> 10U ? Spelling{Form::pair, 6, next.code}
                                               : Spelling{Form::whole, 0, next.code};
    }
    if ((next.code & 0xFC00U) != 0xDC00) return std::nullopt;
    return Spelling{Form::whole, 0, 0x10000 + ((next.code >> 16U & 0x3FFU) << 10U) + (next.code & 0x3FFU)};
  }
};

}  // namespace inferometer::enforcer
