#include "sessions/replay/quote_index.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

namespace inferometer::workload {
namespace {

// Texts are cut into blocks. Wherever a quote lies in one, it covers at least one block whole.
constexpr std::size_t quote_block_bytes = sizeof(std::uint64_t);
static_assert(shortest_quote >= 2 * quote_block_bytes - 1);

std::uint64_t quote_block(std::string_view text, std::size_t at) {
  std::uint64_t block = 0;
  std::memcpy(&block, &text[at], sizeof block);
  return block;
}

}  // namespace

void QuoteIndex::add_text(std::uint32_t number, std::string_view text) {
  if (text.size() < shortest_quote) add_whole(number, text);
  for (std::size_t at = 0; at + quote_block_bytes <= text.size(); at += quote_block_bytes)
    entries_.emplace_back(quote_block(text, at), number);
}

void QuoteIndex::add_whole(std::uint32_t number, std::string_view name) {
  entries_.emplace_back(std::hash<std::string_view>{}(name), number);
}

void QuoteIndex::close() {
  std::ranges::sort(entries_);
  entries_.erase(std::ranges::unique(entries_).begin(), entries_.end());
}

void QuoteIndex::find_text(std::string_view quote, std::vector<std::uint32_t>& numbers) const {
  if (quote.size() < shortest_quote) {
    find_whole(quote, numbers);
    return;
  }
  for (std::size_t shift = 0; shift < quote_block_bytes; ++shift) {
    std::span<const Entry> rarest = entries_;
    for (std::size_t at = shift; at + quote_block_bytes <= quote.size() && rarest.size() > 1;
         at += quote_block_bytes)
      rarest = std::ranges::min(rarest, having(quote_block(quote, at)), {}, std::ranges::size);
    for (const Entry& entry : rarest) numbers.push_back(entry.second);
  }
}

void QuoteIndex::find_whole(std::string_view name, std::vector<std::uint32_t>& numbers) const {
  for (const Entry& entry : having(std::hash<std::string_view>{}(name))) numbers.push_back(entry.second);
}

std::span<const QuoteIndex::Entry> QuoteIndex::having(std::uint64_t key) const {
  return std::ranges::equal_range(entries_, key, {}, &Entry::first);
}

}  // namespace inferometer::workload
