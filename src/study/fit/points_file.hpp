#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "input/bytes.hpp"
#include "sim/model/profile.hpp"
#include "study/fit/measurements.hpp"

// A CSV with a row for each load, or for each request of one load. docs/reference/simulator.md has the
// columns. All of these throw Error.
namespace inferometer::study {

constexpr double max_point_tokens = 1 << 22;
constexpr double max_point_seconds = 1e6;

// Never empty.
std::vector<Measurement> parse_measured_file(input::OpenText text);

// The table of loads as CSV, with its results predicted. It reads none of those that the table has.
std::string predict_points(const sim::Profile& profile, input::OpenText text,
                           std::optional<std::int64_t> replicas);

}  // namespace inferometer::study
