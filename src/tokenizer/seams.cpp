#include "tokenizer/seams.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "tokenizer/byte_level.hpp"
#include "tokenizer/lanes.hpp"
#include "tokenizer/unicode.hpp"

namespace inferometer::tokenizer {
namespace {

bool leads_three(char byte) { return (static_cast<unsigned char>(byte) & 0xF0U) == 0xE0U; }

std::size_t characters_around(const char* at) {
  const std::uint64_t six = std::uint64_t{load<std::uint16_t>(at + 1)} << 32U | load<std::uint32_t>(at - 3);
  return six * 0x9E37'79B9'7F4A'7C15U >> 45U;
}

std::size_t bytes_around(char before, char lead, char second) {
  const auto low = [](char byte, unsigned mask) { return static_cast<unsigned char>(byte) & mask; };
  return low(before, 0x3F) << 10U | low(lead, 0x0F) << 6U | low(second, 0x3F);
}

}  // namespace

Seams::Seams(const Vocabulary& vocabulary) {
  std::string bytes;
  for (TokenId id = 0; id < vocabulary.id_limit(); ++id) {
    const std::string_view token = vocabulary.text_of(id).value_or("");
    if (token.find('\xC3') == std::string_view::npos) continue;  // The spelling of every lead byte has it.
    bytes.clear();
    append_spelled_bytes(bytes, token);
    note(bytes);
  }
}

void Seams::note(std::string_view token) {
  for (std::size_t at = 1; at < token.size(); ++at) {
    if (!leads_three(token[at]) || !is_utf8_continuation(token[at - 1])) continue;
    if (at >= 3 && at + 3 <= token.size()) {
      by_characters_.set(characters_around(&token[at]));
    } else if (at + 1 < token.size()) {
      by_bytes_.set(bytes_around(token[at - 1], token[at], token[at + 1]));
    } else {
      for (char second = 0; second < 64; ++second)
        by_bytes_.set(bytes_around(token[at - 1], token[at], second));
    }
  }
}

inline bool Seams::is_seam(const char* at) const {
  const bool by_characters = by_characters_[characters_around(at)];
  const bool by_bytes = by_bytes_[bytes_around(at[-1], at[0], at[1])];
  return !by_characters && !by_bytes;
}

void Seams::cut(std::string_view text, std::span<const Match> pieces, std::vector<Match>& parts) const {
  const auto next_lead = [&](std::size_t at) {
    return unicode::find_byte(text, at, [](auto bytes) { return (bytes & -16) == -32; });
  };
  const Match* kept = pieces.data();  // Those before it are in `parts`.
  std::size_t at = next_lead(0);
  if (at == text.size()) return;
  for (const Match& piece : pieces) {
    if (at >= piece.end) continue;
    std::array<std::size_t, 64> seams;
    std::size_t count = 0;
    std::size_t start = piece.start;
    for (at = next_lead(std::max(at, start)); at < piece.end; at = next_lead(at)) {
      for (at += 3; at < piece.end && leads_three(text[at]) && count < seams.size(); at += 3) {
        seams[count] = at;
        count += static_cast<std::size_t>(is_seam(&text[at]));  // A branch here could not be predicted.
      }
      if (count == 0) continue;
      if (kept <= &piece) parts.insert(parts.end(), std::exchange(kept, &piece + 1), &piece);
      for (const std::size_t seam : std::span{seams}.first(std::exchange(count, 0)))
        parts.emplace_back(std::exchange(start, seam), seam, true);
    }
    if (start != piece.start) parts.emplace_back(start, piece.end, true);
  }
  if (!parts.empty()) parts.insert(parts.end(), kept, pieces.data() + pieces.size());
}

}  // namespace inferometer::tokenizer
