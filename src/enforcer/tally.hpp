#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "enforcer/grammar.hpp"

namespace inferometer::enforcer {

// Which entries (the members of an object, or the items of a set) have been written, and so which may follow.
// It is kept as a bit for each, then a count of the keys that may have been written twice.
class Tally {
 public:
  Tally(const Grammar& grammar, const Node& node, std::span<const std::uint32_t> words)
      : grammar_{grammar}, node_{node}, words_{words} {}

  bool has(std::size_t entry) const { return (word(entry / 32) >> entry % 32 & 1U) != 0; }
  std::vector<std::uint32_t> with(std::uint32_t entry) const;
  // Those after which there is still a way to finish.
  std::vector<std::uint32_t> available(std::size_t at_most = none) const;

  // Each of these counts a comma, or the closing bracket, after each entry.
  std::uint32_t size_of(std::size_t entry) const;
  std::uint32_t size_of_required() const;  // Of those that are missing.
  // Of the shortest other entries that make up the node's `min`, besides one that is being written.
  std::uint32_t size_of_fillers(std::uint32_t writing = none) const;

 private:
  std::uint32_t word(std::size_t index) const { return index < words_.size() ? words_[index] : 0; }
  bool is_set() const { return node_.kind == Node::Kind::set; }
  std::uint32_t entries() const {
    return static_cast<std::uint32_t>(is_set() ? node_.items.size() : node_.members.size());
  }
  std::size_t count_index() const { return entries() / 32 + 1; }
  bool is_required(std::size_t entry) const { return !is_set() && node_.members[entry].required; }
  bool repeats(std::size_t entry) const { return !is_set() && node_.members[entry].repeats; }
  std::uint32_t required_twin(std::uint32_t entry) const;
  bool is_new(std::uint32_t entry) const { return !has(entry) && required_twin(entry) == none; }
  std::uint32_t certain() const;

  const Grammar& grammar_;
  const Node& node_;
  std::span<const std::uint32_t> words_;
};

}  // namespace inferometer::enforcer
