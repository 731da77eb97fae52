#pragma once

#include <string>

#include "model/sharding.hpp"

namespace inferometer::report {

// Such as "3 on 2 hosts; clocks agree within 12 ms".
std::string describe_shards(const Sharding& sharding);

}  // namespace inferometer::report
