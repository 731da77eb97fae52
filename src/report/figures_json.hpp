#pragma once

#include <optional>
#include <span>
#include <string>

#include "json/writer.hpp"
#include "metrics/errors.hpp"
#include "metrics/samples.hpp"

// What the JSON reports share.
namespace inferometer::report {

// A file of one object, whose members `write` gives to the Writer.
std::string json_object(const auto& write, json::Writer::Layout layout = json::Writer::Layout::indented) {
  std::string text;
  json::Writer json{text, layout};
  json.object([&] { write(json); });
  return text;
}

// An object, or null.
void write_object_if(bool is_known, json::Writer& json, const auto& write_members) {
  is_known ? json.object(write_members) : json.value(std::nullopt);
}

void write_list(json::Writer& json, std::string_view key, const auto& values) {
  json.key(key).array([&] {
    for (const auto& value : values) json.value(value);
  });
}

void write_objects(json::Writer& json, std::string_view key, const auto& items, const auto& write_members) {
  json.key(key).array([&] {
    for (const auto& item : items) json.object([&] { write_members(item); });
  });
}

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
