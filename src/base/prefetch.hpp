#pragma once

#include <cstddef>
#include <span>

namespace inferometer {

// Asks the CPU to load `object` into its cache, without waiting for it.
template <class Object>
void prefetch(const Object& object) {
  constexpr std::size_t cache_line = 64;
  const auto* bytes = std::as_bytes(std::span{&object, 1}).data();
  for (std::size_t offset = 0; offset < sizeof object; offset += cache_line)
    __builtin_prefetch(bytes + offset);
  __builtin_prefetch(bytes + sizeof object - 1);
}

// The same for the place where a string or a vector grows.
void prefetch_end(const auto& sequence) { __builtin_prefetch(sequence.data() + sequence.size()); }

}  // namespace inferometer
