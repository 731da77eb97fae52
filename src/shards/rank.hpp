#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "model/plan/load.hpp"

namespace inferometer::shards {

// Gives an environment variable's value, or nothing.
using Environment = std::function<std::string(const char* name)>;

// Reads "K/N", or "auto" for what the launcher says in the environment. Throws Error.
Shard parse_shard(std::string_view text, const Environment& environment);

}  // namespace inferometer::shards
