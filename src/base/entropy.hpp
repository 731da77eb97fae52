#pragma once

#include "base/random.hpp"

namespace inferometer {

// For what must differ from run to run whatever the seed. Never 0.
Seed unrepeatable_seed();

}  // namespace inferometer
