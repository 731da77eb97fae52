#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace inferometer::remote {

using Labels = std::map<std::string, std::string, std::less<>>;

struct Exposition {
  struct Sample {
    std::string_view name;  // Points into the page.
    Labels labels;
    double value = 0;
  };

  std::vector<Sample> samples;
  std::size_t unreadable_lines = 0;
};

// Reads a /metrics page in Prometheus's text format or in OpenMetrics. Timestamps and exemplars are dropped.
Exposition parse_exposition(std::string_view page);

// A value as Prometheus writes it, "+Inf" and "NaN" included.
std::optional<double> sample_value(std::string_view text);

// Empty if absent.
std::string_view label_of(const Labels& labels, std::string_view name);

// name="value", escaped as both pages and queries want it.
std::string label_text(std::string_view name, std::string_view value);
// All of them, joined by commas.
std::string labels_text(const Labels& labels);

}  // namespace inferometer::remote
