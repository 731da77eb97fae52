#include "enforcer/tally.hpp"

#include <algorithm>
#include <numeric>

namespace inferometer::enforcer {

std::uint32_t Tally::required_twin(std::uint32_t entry) const {
  if (!repeats(entry) || is_required(entry)) return none;
  for (std::uint32_t i = 0; is_required(i); ++i) {
    if (node_.members[i].key == node_.members[entry].key) return i;
  }
  return none;
}

// How many different entries there will be once the required ones are written.
std::uint32_t Tally::certain() const {
  std::uint32_t count = 0;
  for (std::uint32_t i = 0; i < entries(); ++i) count += is_required(i) || has(i) ? 1 : 0;
  return count;
}

std::vector<std::uint32_t> Tally::with(std::uint32_t entry) const {
  std::vector<std::uint32_t> words{words_.begin(), words_.end()};
  // What does not matter is not kept, so that the same frame, and its mask, come round again.
  if (is_new(entry) && (!repeats(entry) || is_required(entry) || (node_.min > 0 && certain() < node_.min))) {
    words.resize(std::max<std::size_t>(words.size(), entry / 32 + 1));
    words[entry / 32] |= 1U << entry % 32;
  } else if (node_.max != none) {
    words.resize(count_index() + 1);
    ++words.back();
  }
  return words;
}

std::vector<std::uint32_t> Tally::available(std::size_t at_most) const {
  const std::uint64_t different = node_.max == none ? 0 : certain();
  const bool has_room = std::max<std::uint64_t>(different, node_.min) + word(count_index()) < node_.max;
  std::vector<std::uint32_t> found;
  for (std::uint32_t i = 0; i < entries() && found.size() < at_most; ++i) {
    if ((has(i) && !repeats(i)) || size_of(i) == none) continue;
    if (const std::uint32_t twin = required_twin(i); twin != none && has(twin)) continue;
    const bool is_needed = is_new(i) && (is_required(i) || different < node_.min);
    if (!has_room && !is_needed) continue;
    found.push_back(i);
    if (grammar_.required_keys_first && is_required(i) && !has(i) && !repeats(i)) break;
  }
  return found;
}

std::uint32_t Tally::size_of(std::size_t entry) const {
  return is_set() ? add_sizes(grammar_.values[node_.items[entry]].size, 1)
                  : grammar_.size_of(node_.members[entry]);
}

std::uint32_t Tally::size_of_required() const {
  std::uint32_t size = 0;
  for (std::uint32_t i = 0; i < entries() && is_required(i); ++i) {
    if (i >= node_.max) return none;
    if (!has(i)) size = add_sizes(size, size_of(i));
  }
  return size;
}

std::uint32_t Tally::size_of_fillers(std::uint32_t writing) const {
  if (node_.min == 0) return 0;
  const auto fills = [&](std::uint32_t entry) { return !is_required(entry) && is_new(entry); };
  const std::uint32_t count = certain() + (writing != none && fills(writing) ? 1 : 0);
  if (count >= node_.min) return 0;
  std::vector<std::uint32_t> sizes;
  for (std::uint32_t i = 0; i < entries(); ++i) {
    if (i != writing && fills(i)) sizes.push_back(size_of(i));
  }
  if (sizes.size() < node_.min - count) return none;
  const auto end = sizes.begin() + (node_.min - count);
  std::nth_element(sizes.begin(), end - 1, sizes.end());  // NOLINT(modernize-use-ranges): slower to compile.
  return std::accumulate(sizes.begin(), end, std::uint32_t{0}, add_sizes);
}

}  // namespace inferometer::enforcer
