#pragma once

#include <optional>
#include <span>
#include <string>

#include "json/writer.hpp"
#include "metrics/errors.hpp"
#include "metrics/samples.hpp"

// What the files on requests and on sessions both hold.
namespace inferometer::report {

// "median", "p99.9".
std::string percentile_key(double percentile);

// An object, or null.
void write_stats(json::Writer& json, const std::optional<metrics::Stats>& stats,
                 std::span<const double> percentiles);
// Its members, if any.
void write_stats_fields(json::Writer& json, const std::optional<metrics::Stats>& stats,
                        std::span<const double> percentiles);

// The member "error".
void write_error(json::Writer& json, const std::optional<RequestError>& error);

// A member for each label.
void write_error_groups(json::Writer& json, std::span<const metrics::ErrorGroup> groups);

}  // namespace inferometer::report
