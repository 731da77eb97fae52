#include "schedule/python_random.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

namespace inferometer::schedule {
namespace {

// The Mersenne Twister's seeding from an array, which here is the seed's words without leading zeros.
struct ArraySeeding {
  using result_type = std::uint32_t;  // NOLINT(readability-identifier-naming)

  void generate(auto first, auto /*last*/) const {
    constexpr std::uint32_t size = std::mt19937::state_size;
    std::array<std::uint32_t, size> state{19650218};
    const auto folded = [&](std::uint32_t at) { return state[at - 1] ^ (state[at - 1] >> 30U); };
    for (std::uint32_t at = 1; at < size; ++at) state[at] = folded(at) * 1812433253U + at;

    std::uint32_t at = 1;
    const auto stir = [&](std::uint32_t factor, std::uint32_t added) {
      state[at] = (state[at] ^ (folded(at) * factor)) + added;
      if (++at < size) return;
      state[0] = state.back();
      at = 1;
    };
    const std::uint32_t words = seed >> 32U == 0 ? 1 : 2;
    for (std::uint32_t step = 0; step < size; ++step) {
      const std::uint32_t word = step % words;
      stir(1664525, static_cast<std::uint32_t>(seed >> (32 * word)) + word);
    }
    for (std::uint32_t step = 1; step < size; ++step) stir(1566083941, 0 - at);
    state[0] = 0x80000000;
    std::ranges::copy(state, first);
  }

  Seed seed;
};

std::mt19937 seeded(Seed seed) {
  ArraySeeding seeding{seed};
  return std::mt19937{seeding};
}

}  // namespace

PythonRandom::PythonRandom(Seed seed) : twister_{seeded(seed)} {}

double PythonRandom::uniform() {
  const std::uint64_t high = word() >> 5U;
  return static_cast<double>(high << 26U | word() >> 6U) * 0x1p-53;
}

std::uint8_t PythonRandom::byte() {
  if (spare_bytes_ == 0) {
    spare_ = word();
    spare_bytes_ = 4;
  }
  --spare_bytes_;
  return static_cast<std::uint8_t>(std::exchange(spare_, spare_ >> 8U));
}

std::uint32_t PythonRandom::below(std::uint32_t bound) {
  const auto unused_bits = static_cast<std::uint32_t>(std::countl_zero(bound));
  std::uint32_t chosen = word() >> unused_bits;
  while (chosen >= bound) chosen = word() >> unused_bits;
  return chosen;
}

void PythonRandom::shuffle(std::span<std::uint32_t> items) {
  for (auto left = static_cast<std::uint32_t>(items.size()); left > 1; --left)
    std::swap(items[left - 1], items[below(left)]);
}

// Python draws from a shrinking pool, unless a set of those chosen would be the smaller.
std::vector<std::uint32_t> PythonRandom::sample(std::uint32_t size, std::uint32_t count) {
  std::uint64_t table = count > 5 ? 1 : 0;
  while (table > 0 && table < std::uint64_t{3} * count) table *= 4;
  const bool uses_pool = size <= 21 + table;
  std::vector<std::uint32_t> pool(size);
  std::iota(pool.begin(), pool.end(), 0);
  std::vector<std::uint32_t> chosen;
  while (chosen.size() < count) {
    const std::uint32_t left = uses_pool ? size - static_cast<std::uint32_t>(chosen.size()) : size;
    std::uint32_t& drawn = pool[below(left)];
    if (drawn != size) chosen.push_back(std::exchange(drawn, uses_pool ? pool[left - 1] : size));
  }
  return chosen;
}

}  // namespace inferometer::schedule
