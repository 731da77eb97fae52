#include "report/figures_json.hpp"

#include <fmt/core.h>

#include <set>

namespace inferometer::report {

std::string percentile_key(double percentile) {
  return percentile == 50 ? "median" : fmt::format("p{}", percentile);
}

void write_stats(json::Writer& json, const std::optional<metrics::Stats>& stats,
                 std::span<const double> percentiles) {
  write_object_if(stats.has_value(), json, [&] { write_stats_fields(json, stats, percentiles); });
}

void write_stats_fields(json::Writer& json, const std::optional<metrics::Stats>& stats,
                        std::span<const double> percentiles) {
  if (!stats) return;
  json.field("mean", stats->mean);
  json.field("min", stats->min);
  json.field("max", stats->max);
  std::set<double> written;
  for (const double p : percentiles) {
    if (written.insert(p).second) json.field(percentile_key(p), stats->percentiles.at(p));
  }
}

void write_error(json::Writer& json, const std::optional<RequestError>& error) {
  write_object_if(error.has_value(), json.key("error"), [&] {
    json.field("error_type", error->type);
    json.field("error_msg", error->message);
  });
}

void write_error_groups(json::Writer& json, std::span<const metrics::ErrorGroup> groups) {
  for (const metrics::ErrorGroup& group : groups) {
    json.key(group.label).object([&] {
      json.field("count", group.count);
      write_objects(json, "messages", group.messages, [&](const std::string& message) {
        json.field("message", message);
        if (group.session_ids.contains(message))
          write_list(json, "session_ids", group.session_ids.at(message));
      });
    });
  }
}

}  // namespace inferometer::report
