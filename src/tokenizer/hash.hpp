#pragma once

#include <cstdint>
#include <string_view>

#include "tokenizer/lanes.hpp"

namespace inferometer::tokenizer {

constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value ^ value >> 32U) * 0x9E37'79B9'7F4A'7C15U;
  return value ^ value >> 32U;
}

inline std::uint64_t hash_of(std::string_view text) {
  const std::size_t size = text.size();
  const auto byte = [&](std::size_t at) { return std::uint64_t{load<std::uint8_t>(&text[at])}; };
  std::uint64_t hash = size * 0xA076'1D64'78BD'642FU;
  if (size >= 8) {
    for (std::size_t at = 0; at + 8 < size; at += 8) hash = mix(hash ^ load<std::uint64_t>(&text[at]));
    hash ^= load<std::uint64_t>(&text[size - 8]);
  } else if (size >= 4) {
    hash ^= std::uint64_t{load<std::uint32_t>(text.data())} << 32U | load<std::uint32_t>(&text[size - 4]);
  } else if (size > 0) {
    hash ^= byte(0) << 16U | byte(size / 2) << 8U | byte(size - 1);
  }
  return mix(hash);
}

}  // namespace inferometer::tokenizer
