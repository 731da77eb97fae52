#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "enforcer/frame.hpp"
#include "enforcer/interner.hpp"

namespace inferometer::enforcer {

// What the machine must remember in an array whose strings, or integers, all differ. The frame of a string
// holds a `Text` as its count, and that of the array a `List` as its detail. Each is 0 when empty.
class DistinctStrings {
 public:
  using Text = std::uint32_t;  // The same for all spellings of the same characters.
  using List = std::uint32_t;

  DistinctStrings();

  Text after(Text text, std::uint8_t byte);
  bool has(List list, Text text) const;
  List with(List list, Text text) { return lists_.intern(std::array{list, text}); }
  // For the frame of a string, which must not end as one of the list. `none - 1` if it can only do so.
  std::uint32_t bytes_to_finish(const Grammar& grammar, const Frame& frame, List list);

  Text copy_text(const DistinctStrings& other, Text text);
  List copy_list(const DistinctStrings& other, List list);
  std::size_t bytes_used() const { return texts_.bytes() + lists_.bytes(); }

 private:
  Text whole_characters(Text text) const;
  bool is_prefix(Text text) const;  // Of one in the list that is searched.
  std::uint32_t search(const Grammar& grammar, const Frame& frame);

  Interner<std::uint32_t> texts_;  // The text before the last character, then that character's `Spelling`.
  Interner<std::uint32_t> lists_;  // The list before the last text, then that text.
  List searched_ = 0;              // The next two are about this list.
  std::vector<Text> prefixes_;
  std::map<std::pair<std::uint32_t, Text>, std::uint32_t> distances_;  // By node and text.
};

}  // namespace inferometer::enforcer
