#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "enforcer/limits.hpp"

namespace inferometer::enforcer {

// Numbers the distinct lists that it is given, from 0. An item is an integer, or has `hash()`.
template <class T>
class Interner {
 public:
  // `items` must not point into this.
  std::uint32_t intern(std::span<const T> items) {
    std::uint64_t wide = items.size();
    for (const T& item : items) wide = (wide ^ (wide >> 29U) ^ hash_of(item)) * 0x9E3779B97F4A7C15;
    const auto hash = static_cast<std::uint32_t>(wide >> 32U);
    std::size_t slot = hash & (slots_.size() - 1);
    for (; slots_[slot] != none; slot = (slot + 1) & (slots_.size() - 1)) {
      const std::uint32_t id = slots_[slot];
      if (hashes_[id] == hash && std::ranges::equal((*this)[id], items)) return id;
    }
    const std::uint32_t id = slots_[slot] = size();
    hashes_.push_back(hash);
    items_.insert(items_.end(), items.begin(), items.end());
    starts_.push_back(items_.size());
    if (hashes_.size() * 2 > slots_.size()) grow();
    return id;
  }

  // Valid until the next call to `intern`.
  std::span<const T> operator[](std::uint32_t id) const {
    return std::span{items_}.subspan(starts_[id], starts_[id + 1] - starts_[id]);
  }
  std::vector<T> copy(std::uint32_t id) const { return {(*this)[id].begin(), (*this)[id].end()}; }

  std::uint32_t size() const { return static_cast<std::uint32_t>(hashes_.size()); }
  std::size_t bytes() const { return items_.size() * sizeof(T) + hashes_.size() * 24; }

 private:
  static std::uint64_t hash_of(const T& item) {
    if constexpr (std::is_integral_v<T>)
      return item;
    else
      return item.hash();
  }

  void grow() {
    slots_.assign(slots_.size() * 4, none);
    for (std::uint32_t id = 0; id < size(); ++id) {
      std::size_t slot = hashes_[id] & (slots_.size() - 1);
      while (slots_[slot] != none) slot = (slot + 1) & (slots_.size() - 1);
      slots_[slot] = id;
    }
  }

  std::vector<T> items_;
  std::vector<std::size_t> starts_{0};
  std::vector<std::uint32_t> hashes_;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(64, none);
};

template <class T>
void sort_unique(std::vector<T>& items) {
  std::sort(items.begin(), items.end());  // NOLINT(modernize-use-ranges): that is slower to compile.
  items.erase(std::unique(items.begin(), items.end()), items.end());  // NOLINT(modernize-use-ranges)
}

}  // namespace inferometer::enforcer
