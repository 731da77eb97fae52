#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace inferometer::wire {

// The last bytes of a stream, in a ring.
class ByteTail {
 public:
  static constexpr std::size_t capacity = 2048;

  void add(std::string_view bytes) {
    bytes.remove_prefix(bytes.size() - std::min(bytes.size(), capacity));
    if (ring_.size() < capacity) {
      const std::string_view fitting = bytes.substr(0, capacity - ring_.size());
      ring_.reserve(ring_.size() + fitting.size() <= small_capacity ? small_capacity : capacity);
      ring_ += fitting;
      bytes.remove_prefix(fitting.size());
    }
    while (!bytes.empty()) {
      const std::size_t copied = bytes.copy(&ring_[oldest_], capacity - oldest_);
      oldest_ = (oldest_ + copied) % capacity;
      bytes.remove_prefix(copied);
    }
  }

  void warm_up() const {
    const std::size_t next = ring_.size() < capacity ? ring_.size() : oldest_;
    for (std::size_t ahead = 0; ahead < 256 && ring_.capacity() >= capacity; ahead += 64)
      __builtin_prefetch(ring_.data() + (next + ahead) % capacity, 1);
  }

  // Without the rest of a character whose start was lost.
  std::string text() const {
    std::string text = ring_.substr(oldest_) + ring_.substr(0, oldest_);
    for (int i = 0; i < 3 && ring_.size() == capacity; ++i) {
      if ((static_cast<unsigned char>(text.front()) & 0xC0U) == 0x80U) text.erase(0, 1);
    }
    return text;
  }

 private:
  static constexpr std::size_t small_capacity = 1000;  // Which the allocator serves far faster.

  std::string ring_;
  std::size_t oldest_ = 0;
};

}  // namespace inferometer::wire
