#pragma once

#include <optional>
#include <span>
#include <string>

#include "metrics/errors.hpp"
#include "metrics/samples.hpp"
#include "records/json_writer.hpp"

// What the files on requests and on sessions both hold.
namespace inferometer::report {

// "median", "p99.9".
std::string percentile_key(double percentile);

// An object, or null.
void write_stats(records::JsonWriter& json, const std::optional<metrics::Stats>& stats,
                 std::span<const double> percentiles);
// Its members, if any.
void write_stats_fields(records::JsonWriter& json, const std::optional<metrics::Stats>& stats,
                        std::span<const double> percentiles);

// The member "error".
void write_error(records::JsonWriter& json, const std::optional<RequestError>& error);

// A member for each label.
void write_error_groups(records::JsonWriter& json, std::span<const metrics::ErrorGroup> groups);

}  // namespace inferometer::report
