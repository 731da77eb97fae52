#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/names.hpp"
#include "model/metrics.hpp"

// Targets such as "ttft.p95 < 200ms" and "error_rate < 1%".
namespace inferometer::expr {

using inferometer::Metric;

// One number of a report.
struct Figure {
  Metric metric = Metric::ttft;
  // Of a distribution: its mean, or a percentile. The minimum is 0, and the maximum 100.
  bool is_mean = false;
  double percentile = 0;

  bool operator==(const Figure&) const = default;
};

enum class Comparison : std::uint8_t { below, at_most, above, at_least };
constexpr auto names_of(Comparison /*tag*/) { return name_list("<", "<=", ">", ">="); }

struct Target {
  std::string text;  // As it was written.
  Figure figure;
  Comparison comparison = Comparison::below;
  double limit = 0;  // Seconds for a time, and from 0 to 1 for a share.

  bool is_ceiling() const { return comparison <= Comparison::at_most; }
  bool is_met_by(double value) const;
};

// These throw an Error that names no file.
Figure parse_figure(std::string_view text);
Target parse_target(std::string_view text);
double parse_share(std::string_view text);  // "5%" or "0.05".

// In the one spelling that files use: "ttft.p95", "tpot.median", "error_rate".
std::string figure_name(const Figure& figure);

}  // namespace inferometer::expr
