#include "report/layout.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "metrics/figures.hpp"

namespace inferometer::report {

std::string rounded(std::optional<double> number) {
  if (!number) return "-";
  const double size = std::abs(*number);
  if (size == 0) return "0";
  if (size < 0.0005 || size >= 1e15) return fmt::format("{:.1g}", *number);
  if (size < 0.9995) return fmt::format("{:.3f}", *number);
  if (size < 9.995) return fmt::format("{:.2f}", *number);
  if (size < 999.95) return fmt::format("{:.1f}", *number);
  return (*number < 0 ? "-" : "") + with_commas(static_cast<std::uint64_t>(std::round(size)));
}

std::string rounded_count(double number) {
  return std::abs(number) < 1000 && number == std::round(number) ? fmt::format("{}", number)
                                                                 : rounded(number);
}

std::string scaled(double value, double scale) {
  return scale == 1 ? rounded_count(value) : rounded(scale * value);
}

std::string percentile_cell(const std::optional<metrics::Stats>& stats, double percentile, double scale) {
  if (!stats) return "-";
  return (metrics::is_thin(percentile, stats->count) ? "~" : "") +
         scaled(stats->percentiles.at(percentile), scale);
}

std::string share(std::uint64_t part, std::uint64_t whole) {
  if (whole == 0) return "-";
  if (part == 0) return "0%";
  if (part == whole) return "100%";
  const double percent = metrics::percent(part, whole);
  if (percent < 0.1) return "<0.1%";
  return percent > 99.9 ? ">99.9%" : fmt::format("{:.1f}%", percent);
}

}  // namespace inferometer::report
