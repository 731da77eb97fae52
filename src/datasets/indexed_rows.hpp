#pragma once

#include <cstdint>
#include <vector>

#include "model/plan/data.hpp"
#include "model/plan/indexed_data.hpp"
#include "model/plan/server.hpp"

namespace inferometer::workload {

constexpr std::uint64_t max_indexed_rows = 10'000'000;
constexpr std::uint64_t max_indexed_bytes = std::uint64_t{32} << 30U;

// Every row of the plan's file, by mlcommons/endpoints' rules on columns. A row has token ids if the file
// gives them and `api` takes them, and otherwise messages. Throws Error at the first row that cannot be sent.
// With `scored`, each row has its truth.
std::vector<Request> read_indexed_rows(const IndexedDataPlan& plan, ApiType api,
                                       const AccuracyDataset* scored = nullptr);

}  // namespace inferometer::workload
