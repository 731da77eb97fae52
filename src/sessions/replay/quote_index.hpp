#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace inferometer::workload {

// Text shorter than this, such as "OK", turns up in unrelated messages by chance.
constexpr std::size_t shortest_quote = 16;

// Narrows down which of a session's messages hold a reply, so that each reply is not looked for in all.
// A search adds to `numbers` every message that matches, and may add others, or one twice.
class QuoteIndex {
 public:
  void add_text(std::uint32_t number, std::string_view text);
  void add_whole(std::uint32_t number, std::string_view name);
  void close();  // Between the last addition and the first search.

  // The texts that hold `quote`, or if it is too short for one, those that equal it.
  void find_text(std::string_view quote, std::vector<std::uint32_t>& numbers) const;
  void find_whole(std::string_view name, std::vector<std::uint32_t>& numbers) const;

 private:
  using Entry = std::pair<std::uint64_t, std::uint32_t>;  // A key, and a message that has it.

  std::span<const Entry> having(std::uint64_t key) const;

  std::vector<Entry> entries_;
};

}  // namespace inferometer::workload
