#pragma once

#include <cstdint>

#include "workload/workload.hpp"

namespace inferometer::workload {

// Of the first requests of the whole first stage, so that shards can tell whether they have the same data.
std::uint64_t fingerprint(const Workload& workload);

}  // namespace inferometer::workload
