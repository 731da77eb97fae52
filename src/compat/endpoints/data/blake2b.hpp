#pragma once

#include <blake2.h>
#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace inferometer::compat::endpoints {

// The BLAKE2b digest of `size` bytes, from 1 to 64, in hex.
inline std::string blake2b_hex(std::string_view text, std::size_t size) {
  std::vector<std::uint8_t> digest(size);
  blake2b(digest.data(), text.data(), nullptr, size, text.size(), 0);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace inferometer::compat::endpoints
