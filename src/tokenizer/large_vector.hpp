#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <vector>

namespace inferometer::tokenizer {

// Asks for as many huge pages as it can fill. Touching each small page of a table for the first time takes
// longer than filling it, and reading it at random then misses the TLB.
template <class Item>
struct HugePageAllocator {
  using value_type = Item;  // NOLINT(readability-identifier-naming): the standard sets the name.
  static constexpr std::size_t huge_page = std::size_t{2} << 20U;

  static std::size_t alignment_for(std::size_t count) {
    return count * sizeof(Item) >= huge_page ? huge_page : alignof(Item);
  }

  Item* allocate(std::size_t count) {
    const std::size_t size = count * sizeof(Item);
    void* memory = ::operator new(size, std::align_val_t{alignment_for(count)});
    if (size >= huge_page)
      ::madvise(memory, size / huge_page * huge_page, MADV_HUGEPAGE);  // A refusal only costs time.
    return static_cast<Item*>(memory);
  }

  void deallocate(Item* items, std::size_t count) {
    ::operator delete(items, std::align_val_t{alignment_for(count)});
  }

  bool operator==(const HugePageAllocator&) const = default;
};

template <class Item>
using LargeVector = std::vector<Item, HugePageAllocator<Item>>;

}  // namespace inferometer::tokenizer
