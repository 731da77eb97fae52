#include "report/figures_json.hpp"

#include <fmt/core.h>

#include <set>

namespace inferometer::report {
namespace {

void write_message(json::Writer& json, const metrics::ErrorGroup& group, const std::string& message) {
  json.field("message", message);
  const auto sessions = group.session_ids.find(message);
  if (sessions == group.session_ids.end()) return;
  json.key("session_ids").array([&] {
    for (const std::string& id : sessions->second) json.value(id);
  });
}

}  // namespace

std::string percentile_key(double percentile) {
  return percentile == 50 ? "median" : fmt::format("p{}", percentile);
}

void write_stats(json::Writer& json, const std::optional<metrics::Stats>& stats,
                 std::span<const double> percentiles) {
  stats ? json.object([&] { write_stats_fields(json, stats, percentiles); }) : json.value(std::nullopt);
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
  json.key("error");
  if (!error) {
    json.value(std::nullopt);
    return;
  }
  json.object([&] {
    json.field("error_type", error->type);
    json.field("error_msg", error->message);
  });
}

void write_error_groups(json::Writer& json, std::span<const metrics::ErrorGroup> groups) {
  for (const metrics::ErrorGroup& group : groups) {
    json.key(group.label).object([&] {
      json.field("count", group.count);
      json.key("messages").array([&] {
        for (const std::string& message : group.messages)
          json.object([&] { write_message(json, group, message); });
      });
    });
  }
}

}  // namespace inferometer::report
