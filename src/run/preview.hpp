#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "model/plan.hpp"

namespace inferometer::run {

// Gives `take` a line of JSON for each request that a run would send, up to a `limit`. It asks no server.
void preview(Plan plan, std::optional<std::uint64_t> limit,
             const std::function<void(std::string_view)>& take);

}  // namespace inferometer::run
