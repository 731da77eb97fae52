#include "schedule/numpy_random.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <utility>

namespace inferometer::schedule {
namespace {

// A hash whose constant moves on with each use.
struct SeedHash {
  std::uint32_t constant, factor;

  std::uint32_t operator()(std::uint32_t value) {
    value ^= constant;
    value *= constant *= factor;
    return value ^ (value >> 16U);
  }
};

// `SeedSequence(seed).generate_state(4, uint64)`.
std::array<std::uint64_t, 4> spread_seed(Seed seed) {
  std::array<std::uint32_t, 4> pool{static_cast<std::uint32_t>(seed),
                                    static_cast<std::uint32_t>(seed >> 32U)};
  SeedHash into_pool{0x43B0D7E5, 0x931E8875};
  for (std::uint32_t& word : pool) word = into_pool(word);
  for (const std::uint32_t& from : pool) {
    for (std::uint32_t& to : pool) {
      if (&from == &to) continue;
      to = 0xCA01F9DD * to - 0x4973F715 * into_pool(from);
      to ^= to >> 16U;
    }
  }
  SeedHash out_of_pool{0x8B51F9DD, 0x58F38DED};
  std::array<std::uint64_t, 4> words{};
  for (std::size_t i = 0; i < 8; ++i) words[i / 2] |= std::uint64_t{out_of_pool(pool[i % 4])} << (i % 2 * 32);
  return words;
}

}  // namespace

NumpyGenerator::NumpyGenerator(Seed seed) {
  const auto words = spread_seed(seed);
  increment_ = (Wide{words[2]} << 64U | words[3]) << 1U | 1U;
  step();
  state_ += Wide{words[0]} << 64U | words[1];
  step();
}

// PCG64.
void NumpyGenerator::step() {
  state_ = state_ * (Wide{0x2360ED051FC65DA4} << 64U | 0x4385DF649FCCF645U) + increment_;
}

std::uint32_t NumpyGenerator::word() {
  if (spare_) return *std::exchange(spare_, std::nullopt);
  step();
  const std::uint64_t both =
      std::rotr(static_cast<std::uint64_t>(state_ >> 64U ^ state_), static_cast<int>(state_ >> 122U));
  spare_ = static_cast<std::uint32_t>(both >> 32U);
  return static_cast<std::uint32_t>(both);
}

// Lemire's method.
std::uint32_t NumpyGenerator::up_to(std::uint32_t most) {
  if (most == 0) return 0;
  const std::uint64_t size = std::uint64_t{most} + 1;
  const std::uint64_t uneven = (std::uint64_t{1} << 32U) % size;
  while (true) {
    const std::uint64_t product = word() * size;
    if (static_cast<std::uint32_t>(product) >= uneven) return static_cast<std::uint32_t>(product >> 32U);
  }
}

std::uint32_t NumpyLegacy::up_to(std::uint32_t most) {
  if (most == 0) return 0;
  const std::uint32_t mask = ~0U >> static_cast<unsigned>(std::countl_zero(most));
  while (true) {
    if (const std::uint32_t value = word() & mask; value <= most) return value;
  }
}

double NumpyLegacy::uniform() {
  const std::uint64_t high = word() >> 5U;
  return static_cast<double>(high << 26U | word() >> 6U) * 0x1p-53;
}

double NumpyLegacy::exponential() { return -std::log(1 - uniform()); }

// The polar method, which gives two at a time.
double NumpyLegacy::normal() {
  if (spare_) return *std::exchange(spare_, std::nullopt);
  while (true) {
    const double x = 2 * uniform() - 1;
    const double y = 2 * uniform() - 1;
    const double square = x * x + y * y;
    if (square >= 1 || square == 0) continue;
    const double scale = std::sqrt(-2 * std::log(square) / square);
    spare_ = scale * x;
    return scale * y;
  }
}

double NumpyLegacy::small_gamma(double shape) {
  while (true) {
    const double place = uniform();
    const double room = exponential();
    const double tail = place <= 1 - shape ? 0 : -std::log((1 - place) / shape);
    const double value = std::pow(place <= 1 - shape ? place : 1 - shape + shape * tail, 1 / shape);
    if (value <= room + tail) return value;
  }
}

// Above 1 it is Marsaglia and Tsang's method.
double NumpyLegacy::gamma(double shape) {
  if (shape <= 1) return shape == 1 ? exponential() : small_gamma(shape);
  const double centre = shape - 1.0 / 3;
  const double spread = 1 / std::sqrt(9 * centre);
  while (true) {
    const double x = normal();
    const double root = 1 + spread * x;
    if (root <= 0) continue;
    const double cube = root * root * root;
    const double test = uniform();
    if (test < 1 - 0.0331 * (x * x) * (x * x) ||
        std::log(test) < 0.5 * x * x + centre * (1 - cube + std::log(cube)))
      return centre * cube;
  }
}

}  // namespace inferometer::schedule
