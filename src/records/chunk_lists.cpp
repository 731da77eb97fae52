#include "records/chunk_lists.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>

namespace inferometer::records {
namespace {

constexpr std::string_view times_key = R"(,"chunk_ns":[)";
constexpr std::string_view tokens_key = R"(,"chunk_tokens":[)";
constexpr std::string_view textless_key = R"(,"textless_chunks":[)";

// Adds the digits that `text` starts with to `number`, and returns their count. It reads just eight bytes.
inline unsigned take_digits(std::string_view text, std::uint64_t& number) {
  static constexpr std::array<std::uint64_t, 9> powers{1,       10,        100,        1'000,      10'000,
                                                       100'000, 1'000'000, 10'000'000, 100'000'000};
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, text.data(), sizeof bytes);
  if constexpr (std::endian::native == std::endian::big) bytes = __builtin_bswap64(bytes);
  bytes ^= 0x3030303030303030;
  const std::uint64_t others = ((bytes + 0x7676767676767676) | bytes) & 0x8080808080808080;
  const auto count = static_cast<unsigned>(std::countr_zero(others)) / 8;
  if (count == 0) return 0;
  bytes <<= 64 - 8 * count;
  bytes = (bytes * 10 + (bytes >> 8U)) & 0x00FF00FF00FF00FF;
  bytes = (bytes * 100 + (bytes >> 16U)) & 0x0000FFFF0000FFFF;
  number = number * powers[count] + ((bytes * 10'000 + (bytes >> 32U)) & 0xFFFFFFFF);
  return count;
}

// Both leave `text` after the list's bracket.
bool read_times(std::string_view& text, std::vector<Chunk>& chunks) {
  while (text.size() > 16 && text.front() != '0') {
    std::uint64_t time = 0;
    unsigned digits = take_digits(text, time);
    if (digits == 8) digits += take_digits({text.data() + 8, 8}, time);
    const char after = text[digits];
    if (digits == 0 || (after != ',' && after != ']')) return false;
    chunks.emplace_back().at = Duration{time};
    text.remove_prefix(digits + 1);
    if (after == ']') return true;
  }
  return false;
}

bool read_tokens(std::string_view& text, std::vector<Chunk>& chunks) {
  for (Chunk& chunk : chunks) {
    if (text.size() < 2 || text.front() == '0') return false;
    std::size_t digits = 1;
    if (text.front() != '1' || text[1] != ',') {
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size() - 1, chunk.tokens);
      if (error != std::errc{}) return false;
      digits = static_cast<std::size_t>(end - text.data());
    }
    if (text[digits] != (&chunk == &chunks.back() ? ']' : ',')) return false;
    text.remove_prefix(digits + 1);
  }
  return true;
}

// Which shows that the lists are the line's own members, and not those of an object in it.
bool closes_line(std::string_view text) {
  if (!text.starts_with(textless_key)) return text == "}";
  return text.ends_with("]}") &&
         text.find_first_not_of("0123456789,", textless_key.size()) == text.size() - 2;
}

}  // namespace

bool split_off_chunks(std::string_view line, std::vector<Chunk>& chunks, std::string& rest) {
  const void* key = memmem(line.data(), line.size(), times_key.data(), times_key.size());
  if (key == nullptr) return false;
  const std::string_view head{line.begin(), static_cast<const char*>(key)};
  std::string_view text = line.substr(head.size() + times_key.size());
  chunks.reserve(text.size() / 12);
  if (read_times(text, chunks) && text.starts_with(tokens_key)) {
    text.remove_prefix(tokens_key.size());
    if (read_tokens(text, chunks) && closes_line(text)) {
      rest.assign(head).append(text);
      return true;
    }
  }
  chunks.clear();
  return false;
}

}  // namespace inferometer::records
