#pragma once

#include <cstdint>
#include <memory>

#include "datasets/row_json.hpp"
#include "model/plan/accuracy.hpp"

namespace inferometer::workload {

// Takes the truth out of a row, so that it cannot be sent. Throws BadRow if there is none.
std::shared_ptr<const Sample> take_sample(json::Value& row, const AccuracyDataset& dataset);

// Reads every row that will be sent, since a score over those that happen to be good would mislead.
// Throws Error at the first bad one.
std::uint64_t count_samples(const AccuracyDataset& dataset);

}  // namespace inferometer::workload
