#include "core/base64.hpp"

#include <algorithm>
#include <cstdint>

namespace inferometer {

std::string base64(std::string_view bytes) {
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  for (std::size_t in = 0, out = 0; in < bytes.size(); in += 3, out += 4) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - in);
    std::uint32_t group = 0;
    for (std::size_t i = 0; i < count; ++i) {
      group |= std::uint32_t{static_cast<unsigned char>(bytes[in + i])} << (16 - 8 * i);
    }
    for (std::size_t i = 0; i <= count; ++i) text[out + i] = alphabet[(group >> (18 - 6 * i)) & 0x3FU];
  }
  return text;
}

}  // namespace inferometer
