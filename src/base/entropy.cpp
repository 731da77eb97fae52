#include "base/entropy.hpp"

#include <random>

namespace inferometer {

Seed unrepeatable_seed() {
  std::random_device system;
  return std::uniform_int_distribution<Seed>{1}(system);
}

}  // namespace inferometer
