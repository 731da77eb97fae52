#include <bitset>

#include "base/base64.hpp"
#include "tokenizer/growth.hpp"
#include "tokenizer/normalizer.hpp"
#include "tokenizer/unicode.hpp"

namespace inferometer::tokenizer {
namespace {

std::uint32_t little_endian(std::string_view bytes) {
  std::uint32_t value = 0;
  for (unsigned i = 0; i < 4; ++i) value |= std::uint32_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return value;
}

// The table is a size, a Darts double-array trie of that size, and the NUL-ended texts that it points to.
class Precompiled {
 public:
  explicit Precompiled(const Json& encoded) {
    const std::optional<std::string> decoded = decode_base64(encoded.text());
    if (!decoded) encoded.refuse("is not base64");
    const std::string& blob = *decoded;
    const std::size_t size = blob.size() < 4 ? 0 : little_endian(blob);
    if (size == 0 || size % 4 != 0 || size > blob.size() - 4) encoded.refuse("is cut short");
    for (std::size_t at = 4; at < 4 + size; at += 4)
      units_.push_back(little_endian(std::string_view{blob}.substr(at)));
    texts_ = blob.substr(4 + size);
    if (!is_valid_utf8(texts_)) encoded.refuse("holds broken UTF-8");
    for (char byte = ' '; byte < 0x7F; ++byte)
      unchanged_[static_cast<std::size_t>(byte)] = !replacement({&byte, 1});
  }

  void operator()(std::string& out, std::string_view text) const {
    for (std::string_view rest = text; !rest.empty();) {
      const bool stands_alone = rest.size() == 1 || static_cast<unsigned char>(rest[1]) < 0x80;
      if (stands_alone && unchanged_[static_cast<unsigned char>(rest.front())]) {
        out += rest.front();
        rest.remove_prefix(1);
        continue;
      }
      const std::size_t size = unicode::grapheme_size(rest);
      append_grapheme(out, rest.substr(0, size));
      limit_growth(out.size(), text.size());
      rest.remove_prefix(size);
    }
  }

 private:
  // Unlike SentencePiece, `tokenizers` replaces a whole short grapheme when any prefix of it matches.
  void append_grapheme(std::string& out, std::string_view grapheme) const {
    if (const auto whole = grapheme.size() < 6 ? replacement(grapheme) : std::nullopt) {
      out += *whole;
      return;
    }
    each_character(grapheme,
                   [&](char32_t, std::string_view bytes) { out += replacement(bytes).value_or(bytes); });
  }

  // That of the shortest prefix which has one.
  std::optional<std::string_view> replacement(std::string_view key) const {
    const auto offset = [](std::uint32_t unit) { return (unit >> 10U) << ((unit & 0x200U) >> 6U); };
    std::uint32_t at = offset(units_.front());
    for (const char byte : key) {
      const auto label = static_cast<unsigned char>(byte);
      at ^= label;
      if (label == 0 || at >= units_.size() || (units_[at] & 0x8000'00FFU) != label) break;
      const bool has_value = (units_[at] & 0x100U) != 0;
      at ^= offset(units_[at]);
      if (!has_value) continue;
      const std::size_t start = at < units_.size() ? units_[at] & 0x7FFF'FFFFU : texts_.size();
      if (start >= texts_.size() || is_utf8_continuation(texts_[start]))
        throw Error{"the tokenizer's \"precompiled_charsmap\" is damaged"};
      return &texts_[start];
    }
    return std::nullopt;
  }

  std::vector<std::uint32_t> units_;
  std::string texts_;
  std::bitset<256> unchanged_;
};

}  // namespace

Normalizer::Step read_precompiled(const Json& step) { return Precompiled{step["precompiled_charsmap"]}; }

}  // namespace inferometer::tokenizer
