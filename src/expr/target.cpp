#include "expr/target.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/error.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "base/word_list.hpp"

namespace inferometer::expr {
namespace {

constexpr std::size_t max_bytes = 200;
constexpr const char* examples = R"(write it like "ttft.p95 < 200ms" or "error_rate < 1%")";

std::optional<double> read_number(std::string_view text) {
  const auto number = parse_number<double>(text);
  return number && std::isfinite(*number) && !std::signbit(*number) ? number : std::nullopt;
}

Metric read_metric(std::string_view name) {
  std::vector<std::string_view> ours;
  for (const MetricRow& row : metric_rows()) {
    if (std::ranges::count(items_of(row.names), name) > 0) return row.metric;
    ours.push_back(row.name());
  }
  const auto near = near_miss(name, ours);
  throw Error{fmt::format(R"("{}" is not a metric)", excerpt(name, 40)),
              near ? fmt::format(R"(did you mean "{}"?)", *near)
                   : "the usual ones are ttft, tpot, itl and request_latency, each with a statistic such as "
                     ".p95, and error_rate, goodput, requests_per_sec and output_tokens_per_sec; inferometer "
                     "help metrics has all"};
}

std::optional<double> read_percentile(std::string_view statistic) {
  if (statistic == "min") return 0;
  if (statistic == "median") return 50;
  if (statistic == "max") return 100;
  const auto percentile = statistic.starts_with('p') ? read_number(statistic.substr(1)) : std::nullopt;
  return percentile <= 100 ? percentile : std::nullopt;
}

// A bare 200 would be 200 s, which any server meets, so the unit is not left to a default.
double read_time(const std::string& text) {
  if (const auto time = parse_duration(text)) return static_cast<double>(time->count()) / 1e9;
  throw Error{fmt::format(R"("{}" is not a time with a unit)", text), "such as 200ms or 1.5s"};
}

double read_limit(Metric metric, std::string_view written) {
  // Only a unit may follow a space, or "1 5ms" would be 15 ms.
  std::string text = lower_case(trim(written));
  if (const std::size_t space = text.find(' ');
      space != std::string::npos && text.find_first_of("0123456789.", space) == std::string::npos) {
    std::erase(text, ' ');
  }
  if (is_time(metric)) return read_time(text);
  if (is_share(metric)) return parse_share(text);
  if (const auto number = read_number(text)) return *number;
  throw Error{fmt::format(R"("{}" is not a number of 0 or more)", text),
              fmt::format("{} takes no unit", name_of(metric))};
}

}  // namespace

bool Target::is_met_by(double value) const {
  // 7 of 1,000 and 0.7% differ in their last bit.
  if (std::abs(value - limit) <= 1e-12 * limit)
    return comparison == Comparison::at_most || comparison == Comparison::at_least;
  return is_ceiling() == (value < limit);
}

double parse_share(std::string_view text) {
  const bool is_percent = text.ends_with('%');
  const auto number = read_number(text.substr(0, text.size() - (is_percent ? 1 : 0)));
  if (number && (is_percent ? *number <= 100 : *number < 1)) return is_percent ? *number / 100 : *number;
  throw Error{fmt::format(R"("{}" is not a share)", excerpt(text, 40)), "write a percentage, such as 1%"};
}

Figure parse_figure(std::string_view text) {
  const std::string name = lower_case(trim(text));
  const std::size_t dot = name.find('.');
  const Metric metric = read_metric(std::string_view{name}.substr(0, dot));
  if (!is_distribution(metric)) {
    if (dot == std::string::npos) return {.metric = metric};
    throw Error{fmt::format("{} is one number, and has no statistics", name_of(metric)),
                "remove what follows the dot"};
  }
  const std::string statistic = dot == std::string::npos ? "" : name.substr(dot + 1);
  if (statistic == "mean" || statistic == "avg") return {.metric = metric, .is_mean = true};
  if (const auto percentile = read_percentile(statistic))
    return {.metric = metric, .percentile = *percentile};
  throw Error{statistic.empty() ? fmt::format("{} needs a statistic", name_of(metric))
                                : fmt::format(R"("{}" is not a statistic)", excerpt(statistic, 40)),
              fmt::format("use mean, median, min, max or a percentile, as in {}.p99.9", name_of(metric))};
}

Target parse_target(std::string_view text) {
  if (text.size() > max_bytes) throw Error{fmt::format("a target may have at most {} bytes", max_bytes)};
  text = trim(text);
  const std::size_t at = text.find_first_of("<>");
  if (at == std::string_view::npos || at == 0)
    throw Error{"a target needs a metric, one of <, <=, > and >=, and a limit", examples};
  const std::string_view sign = text.substr(at, text.substr(at + 1).starts_with('=') ? 2 : 1);
  const Figure figure = parse_figure(text.substr(0, at));
  const double limit = read_limit(figure.metric, text.substr(at + sign.size()));
  return {std::string{text}, figure, from_name<Comparison>(sign).value(), limit};
}

std::string figure_name(const Figure& figure) {
  std::string name{name_of(figure.metric)};
  if (!is_distribution(figure.metric)) return name;
  if (figure.is_mean) return name + ".mean";
  if (figure.percentile == 0) return name + ".min";
  if (figure.percentile == 50) return name + ".median";
  return figure.percentile == 100 ? name + ".max" : fmt::format("{}.p{}", name, figure.percentile);
}

}  // namespace inferometer::expr
