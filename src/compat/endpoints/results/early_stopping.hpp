#pragma once

#include <cstdint>
#include <optional>

namespace inferometer::compat::endpoints {

// MLPerf LoadGen's estimate: among `count` sorted values, the place, from 0, of one that is above the true
// `percentile` with 99% confidence. Absent if they are too few.
std::optional<std::uint64_t> early_stopping_place(std::uint64_t count, double percentile);

}  // namespace inferometer::compat::endpoints
