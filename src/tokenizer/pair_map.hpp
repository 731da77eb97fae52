#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "tokenizer/lanes.hpp"
#include "tokenizer/large_vector.hpp"

namespace inferometer::tokenizer {

// A hash table keyed by two numbers below 2^31. A search reads one cache line, and does not branch on whether
// the pair is there, which no processor could predict.
template <class Value>
class PairMap {
 public:
  struct Search {
    std::int32_t first, second;
    std::size_t home;
  };

  // Starts to load the pair's bucket, so that other work can hide the wait. Good until the table grows.
  Search search(std::uint32_t first, std::uint32_t second) const {
    const std::uint64_t hash = first * 0x9E37'79B9'7F4A'7C15U + second * 0xC2B2'AE3D'27D4'EB4FU;
    const std::size_t home = (hash >> 32U) * bucket_count_ >> 32U;
    __builtin_prefetch(&buckets_[home]);
    return {static_cast<std::int32_t>(first), static_cast<std::int32_t>(second), home};
  }

  // A default value if the pair has none.
  [[gnu::always_inline]] const Value& find(const Search& pair) const {
    for (std::size_t index = pair.home;; index = after(index)) {
      const Bucket& bucket = buckets_[index];
      const std::size_t lane = bucket.lane_of(pair);
      const std::array<const Value*, 2> values{bucket.values.data() + lane, &none};
      if ((lane / 4 & bucket.has_overflowed()) == 0) [[likely]]
        return *values[lane / 4];
    }
  }
  const Value& find(std::uint32_t first, std::uint32_t second) const { return find(search(first, second)); }

  // Adds a default value if there is none. The reference lasts until the next call.
  Value& at(std::uint32_t first, std::uint32_t second) {
    if (size_ == capacity_) reserve(size_ * 2);
    const Search pair = search(first, second);
    for (std::size_t index = pair.home;; index = after(index)) {
      Bucket& bucket = buckets_[index];
      if (const std::size_t lane = bucket.lane_of(pair); lane < 4) return bucket.values[lane];
      if (const std::size_t lane = bucket.lane_of({unused, 0, index}); lane < 4) {
        ++size_;
        bucket.firsts[lane] = pair.first;
        bucket.seconds[lane] = second;
        return bucket.values[lane];
      }
      bucket.seconds[0] |= ~number_bits;
    }
  }

  void reserve(std::size_t pairs) {
    if (pairs <= capacity_) return;
    capacity_ = pairs;
    size_ = 0;
    bucket_count_ = pairs * 2 / 3;  // So that few are full.
    for (const Bucket& bucket : std::exchange(buckets_, LargeVector<Bucket>(bucket_count_))) {
      for (std::size_t lane = 0; lane < 4 && bucket.firsts[lane] != unused; ++lane) {
        at(static_cast<std::uint32_t>(bucket.firsts[lane]), bucket.seconds[lane] & number_bits) =
            bucket.values[lane];
      }
    }
  }

 private:
  static constexpr std::int32_t unused = -1;
  static constexpr std::uint32_t number_bits = 0x7FFF'FFFF;
  static inline const Value none{};

  struct alignas(64) Bucket {
    // 4 if the pair is not here.
    [[gnu::always_inline]] std::size_t lane_of(const Search& pair) const {
      const NumberLanes same = (load<NumberLanes>(&firsts) == pair.first) &
                               ((load<NumberLanes>(&seconds) & std::int32_t{number_bits}) == pair.second);
      return static_cast<std::size_t>(std::countr_zero(bits_of(same) | 1U << 16U)) / 4;
    }
    // 1 if a pair that belongs here had to go further.
    std::size_t has_overflowed() const { return seconds[0] >> 31U; }

    std::array<std::int32_t, 4> firsts{unused, unused, unused, unused};
    std::array<std::uint32_t, 4> seconds{};
    std::array<Value, 4> values{};
  };

  std::size_t after(std::size_t index) const { return index + 1 == bucket_count_ ? 0 : index + 1; }

  std::size_t size_ = 0, capacity_ = 6, bucket_count_ = 4;
  LargeVector<Bucket> buckets_ = LargeVector<Bucket>(bucket_count_);
};

}  // namespace inferometer::tokenizer
