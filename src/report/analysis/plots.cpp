#include "report/analysis/plots.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/encodings.hpp"
#include "base/error.hpp"

namespace inferometer::report {
namespace {

struct Axis {
  std::optional<double> StagePoint::* value;
  std::string_view name, label;
};

constexpr Axis rate{&StagePoint::rate, "Request Rate", "Achieved request rate (req/s)"};
constexpr Axis concurrency{&StagePoint::concurrency, "Concurrency", "Concurrency"};
constexpr Axis ttft{&StagePoint::ttft, "Time to First Token", "Mean TTFT (ms)"};
constexpr Axis ntpot{&StagePoint::ntpot, "Normalized Time per Output Token", "Mean NTPOT (ms)"};
constexpr Axis itl{&StagePoint::itl, "Inter-Token Latency", "Mean ITL (ms)"};
constexpr Axis input{&StagePoint::input_tokens, "Input Tokens", "Input tokens/s"};
constexpr Axis output{&StagePoint::output_tokens, "Output Tokens", "Output tokens/s"};
constexpr Axis total{&StagePoint::total_tokens, "Total Tokens", "Total tokens/s"};
constexpr Axis good_share{&StagePoint::goodput_percentage, "Goodput Share", "Good requests (% of successes)"};
constexpr Axis good_rate{&StagePoint::request_goodput, "Request Goodput", "Good requests/s"};

struct Layout {
  std::string_view file, title;
  Axis shared;               // The x of every panel,
  std::vector<Axis> panels;  // and each one's y;
  bool swapped = false;      // or the other way round.
};

std::vector<Layout> layouts() {
  return {{"latency_vs_qps.png", "Latency vs Request Rate", rate, {ttft, ntpot, itl}},
          {"throughput_vs_qps.png", "Throughput vs Request Rate", rate, {input, output, total}},
          {"goodput_vs_qps.png", "Goodput vs Request Rate", rate, {good_share, good_rate}},
          {"latency_vs_concurrency.png", "Latency vs Concurrency", concurrency, {ttft, ntpot, itl}},
          {"throughput_vs_concurrency.png", "Throughput vs Concurrency", concurrency, {input, output, total}},
          {"throughput_vs_latency.png", "Latency vs Throughput", output, {ntpot, ttft, itl}, true}};
}

using Points = std::vector<std::pair<double, double>>;

Points points_of(const PlotLine& line, const Axis& x, const Axis& y) {
  Points points;
  for (const StagePoint& stage : line) {
    if (stage.*x.value && stage.*y.value) points.emplace_back(*(stage.*x.value), *(stage.*y.value));
  }
  std::ranges::sort(points);
  return points;
}

// Empty if no line has a point. A line keeps its colour and name in a panel that another is missing from.
std::string panel_script(std::span<const PlotLine> lines, std::string_view title, const Axis& x,
                         const Axis& y) {
  constexpr std::array colours{"#2563eb", "#ea580c", "#059669", "#9333ea",
                               "#dc2626", "#0891b2", "#ca8a04", "#db2777"};
  constexpr std::array markers{7, 5, 9, 13, 11};
  std::string curves;
  std::string data;
  double widest = 0;
  double highest = 0;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const Points points = points_of(lines[i], x, y);
    if (points.empty()) continue;
    curves += fmt::format("{}'-' with linespoints lw 2 pt {} ps 1.3 lc rgb '{}' title 'Report {}'",
                          curves.empty() ? "" : ", ", markers[i % markers.size()],
                          colours[i % colours.size()], i + 1);
    for (const auto& [across, up] : points) {
      data += fmt::format("{} {}\n", across, up);
      widest = std::max(widest, across);
      highest = std::max(highest, up);
    }
    data += "e\n";
  }
  if (curves.empty()) return {};
  // From zero, so that noise does not look like a trend.
  const auto limit = [](double largest) { return largest > 1e-9 ? 1.08 * largest : 1; };
  return fmt::format("set title '{}'\nset xlabel '{}'\nset ylabel '{}'\nplot [0:{:e}] [0:{:e}] {}\n{}", title,
                     x.label, y.label, limit(widest), limit(highest), curves, data);
}

}  // namespace

StagePoint parse_stage_point(std::string_view bytes) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (const auto error = parser.parse(decode_file(bytes)).get(root))
    throw Error{fmt::format("not valid JSON: {}", simdjson::error_message(error))};
  const auto number = [&](const std::string& pointer, double scale = 1) -> std::optional<double> {
    constexpr double largest = 1e15;  // gnuplot cannot scale an axis to just any number.
    double value = 0;
    if (root.at_pointer(pointer).get(value) != simdjson::SUCCESS || std::abs(value) > largest)
      return std::nullopt;
    return value * scale;
  };
  if (!root["successes"].is_object()) throw Error{R"(it has no "successes")"};

  StagePoint point;
  if (const auto concurrency = number("/load_summary/concurrency"); concurrency > 0) {
    point.concurrency = concurrency;
  } else {
    point.rate = number("/load_summary/achieved_rate");
    if (!point.rate) throw Error{R"(it has no "load_summary.achieved_rate")"};
  }
  point.ttft = number("/successes/latency/time_to_first_token/mean", 1000);
  point.ntpot = number("/successes/latency/normalized_time_per_output_token/mean", 1000);
  point.itl = number("/successes/latency/inter_token_latency/mean", 1000);
  point.input_tokens = number("/successes/throughput/input_tokens_per_sec");
  point.output_tokens = number("/successes/throughput/output_tokens_per_sec");
  point.total_tokens = number("/successes/throughput/total_tokens_per_sec");
  point.goodput_percentage = number("/successes/goodput_metrics/goodput_percentage");
  point.request_goodput = number("/successes/goodput_metrics/request_goodput");
  if (!point.request_goodput)
    point.request_goodput = number("/successes/goodput_metrics/request_goodput_rate");
  return point;
}

std::vector<Plot> plots_of(std::span<const PlotLine> lines, bool legend) {
  std::vector<Plot> plots;
  for (const Layout& layout : layouts()) {
    std::string panels;
    int count = 0;
    for (const Axis& axis : layout.panels) {
      const std::string panel = layout.swapped ? panel_script(lines, axis.name, axis, layout.shared)
                                               : panel_script(lines, axis.name, layout.shared, axis);
      panels += panel;
      if (!panel.empty()) ++count;
    }
    if (count == 0) continue;
    plots.push_back(
        {layout.file, fmt::format(R"(set terminal pngcairo size {},600 font 'sans,12' noenhanced
set border 3 lc rgb '#6b7280'
set tics nomirror out scale 0.5 textcolor rgb '#374151'
set grid lt 1 lc rgb '#e5e7eb'
set key {}
set multiplot layout 1,{} title '{}' font 'sans bold,15'
{}unset multiplot
)",
                                  700 * count, legend ? "outside right top Left reverse samplen 2" : "off",
                                  count, layout.title, panels)});
  }
  return plots;
}

}  // namespace inferometer::report
