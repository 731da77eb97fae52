#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

// Sixteen bytes at a time, with the instructions that every processor of its family has.
namespace inferometer::tokenizer {

static_assert(std::endian::native == std::endian::little);

using ByteLanes [[gnu::vector_size(16)]] = signed char;
using NumberLanes [[gnu::vector_size(16)]] = std::int32_t;

template <class Value>
Value load(const void* from) {
  Value value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// The top bit of each byte, such as a comparison sets.
template <class Lanes>
std::uint64_t bits_of(Lanes lanes) {
#ifdef __SSE2__
  return static_cast<unsigned>(_mm_movemask_epi8(std::bit_cast<__m128i>(lanes)));
#else
  const auto gather = [](std::uint64_t half) {
    return (half & 0x8080'8080'8080'8080U) * 0x0002'0408'1020'4081U >> 56U;
  };
  const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2> >(lanes);
  return gather(low) | gather(high) << 8U;
#endif
}

inline NumberLanes lesser_of(NumberLanes a, NumberLanes b) { return a < b ? a : b; }

inline std::int32_t least_of(NumberLanes lanes) {
  lanes = lesser_of(lanes, __builtin_shufflevector(lanes, lanes, 2, 3, 0, 1));
  return lesser_of(lanes, __builtin_shufflevector(lanes, lanes, 1, 0, 3, 2))[0];
}

}  // namespace inferometer::tokenizer
