#pragma once

#include <span>
#include <string_view>

// The column of the server table that says how a server spells its own metrics. Lists have spaces between
// items.
namespace inferometer {

struct MetricName {
  std::string_view measure;  // As remote/prometheus/measures.cpp has it.
  std::string_view
      names;              // Of this release and of earlier ones, the best first. A histogram's are its stems.
  std::string_view plus;  // A counter of what this one leaves out.
  std::string_view minus;  // A gauge of what this one holds too.
  // Only the series with this value count. An absent label has the empty one.
  std::string_view label, value;
};

struct MetricNames {
  std::string_view prefix;  // Of every name.
  std::string_view path = "/metrics";
  std::string_view enabled_by;  // What the server must be started with.
  std::string_view model_label;
  std::string_view rank_labels;  // Series that differ only in these are copies.
  std::span<const MetricName> names;
};

}  // namespace inferometer
