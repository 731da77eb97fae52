#include "sessions/blake2b.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace inferometer::workload {
namespace {

using State = std::array<std::uint64_t, 8>;

constexpr std::size_t block_bytes = 128;
constexpr State initial{0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
                        0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};
// The order in which each round takes the block's words, a hex digit for each.
constexpr std::array<std::uint64_t, 10> word_orders{
    0x0123456789abcdef, 0xea489fd61c02b753, 0xb8c052fdae367194, 0x7931dcbe265a40f8, 0x905724afe1bc683d,
    0x2c6a0b834d75fe19, 0xc51fed4a0763928b, 0xdb7ec13950f4862a, 0x6fe9b308c2d714a5, 0xa2847615fb9e3cd0};

void compress(State& state, std::string_view block, std::uint64_t bytes_so_far, bool is_last) {
  std::array<std::uint64_t, 16> words{};
  for (std::size_t i = 0; i < block.size(); ++i)
    words[i / 8] |= std::uint64_t{static_cast<unsigned char>(block[i])} << (i % 8 * 8);
  std::array<std::uint64_t, 16> work{};
  std::ranges::copy(initial, std::ranges::copy(state, work.begin()).out);
  work[12] ^= bytes_so_far;
  if (is_last) work[14] = ~work[14];

  for (std::size_t round = 0; round < 12; ++round) {
    std::uint64_t order = word_orders[round % word_orders.size()];
    // The four columns of a square, and then its four diagonals.
    for (std::size_t line = 0; line < 8; ++line) {
      const auto cell = [&](std::size_t row) -> auto& { return work[4 * row + (line + line / 4 * row) % 4]; };
      for (const auto& [first, second] : {std::array{32, 24}, std::array{16, 63}}) {
        order = std::rotl(order, 4);
        cell(0) += cell(1) + words[order & 15U];
        cell(3) = std::rotr(cell(3) ^ cell(0), first);
        cell(2) += cell(3);
        cell(1) = std::rotr(cell(1) ^ cell(2), second);
      }
    }
  }
  for (std::size_t i = 0; i < state.size(); ++i) state[i] ^= work[i] ^ work[i + 8];
}

}  // namespace

std::string blake2b_hex(std::string_view text, std::size_t size) {
  State state = initial;
  state[0] ^= 0x01010000U | size;
  std::size_t at = 0;
  for (; text.size() - at > block_bytes; at += block_bytes)
    compress(state, text.substr(at, block_bytes), at + block_bytes, false);
  compress(state, text.substr(at), text.size(), true);
  std::string hex;
  for (std::size_t i = 0; i < size; ++i)
    hex += fmt::format("{:02x}", (state.at(i / 8) >> (i % 8 * 8)) & 0xFFU);
  return hex;
}

}  // namespace inferometer::workload
