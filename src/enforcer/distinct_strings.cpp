#include "enforcer/distinct_strings.hpp"

#include <algorithm>
#include <tuple>

namespace inferometer::enforcer {

DistinctStrings::DistinctStrings() {
  texts_.intern(std::array{none, 0U, 0U, 0U});
  lists_.intern(std::array{none, none});
}

DistinctStrings::Text DistinctStrings::whole_characters(Text text) const {
  return static_cast<Spelling::Form>(texts_[text][1]) == Spelling::Form::whole ? text : texts_[text][0];
}

DistinctStrings::Text DistinctStrings::after(Text text, std::uint8_t byte) {
  const std::span<const std::uint32_t> last = texts_[text];
  const Spelling so_far{static_cast<Spelling::Form>(last[1]), static_cast<std::uint8_t>(last[2]), last[3]};
  const Spelling next = so_far.after(byte, true).value_or(Spelling{});
  return texts_.intern(std::array<std::uint32_t, 4>{
      whole_characters(text), static_cast<std::uint32_t>(next.form), next.left, next.code});
}

bool DistinctStrings::is_prefix(Text text) const {
  return std::ranges::binary_search(prefixes_, whole_characters(text));
}

bool DistinctStrings::has(List list, Text text) const {
  while (list != 0 && lists_[list][1] != text) list = lists_[list][0];
  return list != 0;
}

std::uint32_t DistinctStrings::bytes_to_finish(const Grammar& grammar, const Frame& frame, List list) {
  if (list != searched_) {
    searched_ = list;
    prefixes_.clear();
    distances_.clear();
    for (; list != 0; list = lists_[list][0]) {
      for (Text text = lists_[list][1]; text != none; text = texts_[text][0]) prefixes_.push_back(text);
    }
    sort_unique(prefixes_);
  }
  return search(grammar, frame);
}

// Tries the most promising bytes first, and only until the text has left those of the list.
std::uint32_t DistinctStrings::search(const Grammar& grammar, const Frame& frame) {
  const TextFrame text{grammar, frame};
  if (!is_prefix(frame.count) || (text.is_complete() && !has(searched_, frame.count)))
    return text.bytes_to_finish();
  if (const auto known = distances_.find({frame.node, frame.count}); known != distances_.end())
    return known->second;
  std::vector<std::tuple<std::uint32_t, std::uint8_t, Frame>> moves;
  Bytes bytes;
  text.add_next_bytes(bytes);
  const std::uint32_t unhindered = text.bytes_to_finish();
  for (unsigned code = 0; code < 256; ++code) {
    const auto byte = static_cast<std::uint8_t>(code);
    std::optional<Frame> next = bytes[code] ? text.after(byte) : std::nullopt;
    if (!next) continue;
    next->count = after(frame.count, byte);
    const std::uint32_t at_least = TextFrame{grammar, *next}.bytes_to_finish();
    // No way is shorter. A text that is complete but taken needs one more byte.
    if (at_least <= unhindered - (text.is_complete() ? 0 : 1) && !is_prefix(next->count))
      return distances_[{frame.node, frame.count}] = at_least + 1;
    moves.emplace_back(at_least, byte, *next);
  }
  sort_unique(moves);
  std::uint32_t fewest = none - 1;
  for (const auto& [at_least, byte, next] : moves) {
    if (at_least + 1 >= fewest) break;
    fewest = std::min(fewest, add_sizes(search(grammar, next), 1));
  }
  return distances_[{frame.node, frame.count}] = fewest;
}

DistinctStrings::Text DistinctStrings::copy_text(const DistinctStrings& other, Text text) {
  std::vector<Text> way;
  for (; text != 0; text = other.texts_[text][0]) way.push_back(text);
  for (; !way.empty(); way.pop_back()) {
    const std::span<const std::uint32_t> last = other.texts_[way.back()];
    text = texts_.intern(std::array{text, last[1], last[2], last[3]});
  }
  return text;
}

DistinctStrings::List DistinctStrings::copy_list(const DistinctStrings& other, List list) {
  std::vector<Text> texts;
  for (; list != 0; list = other.lists_[list][0]) texts.push_back(other.lists_[list][1]);
  for (; !texts.empty(); texts.pop_back()) list = with(list, copy_text(other, texts.back()));
  return list;
}

}  // namespace inferometer::enforcer
