#include "report/html/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "report/figures_json.hpp"

namespace inferometer::report::html {
namespace {

bool has_value(const Series& series) {
  return std::ranges::any_of(series.points, [](const Point& point) { return point.y.has_value(); });
}

void write_number(json::Writer& json, std::optional<double> number, int digits) {
  json.raw(number && std::isfinite(*number) ? fmt::format("{:.{}g}", *number, digits) : "null");
}

void write_series(json::Writer& json, const Series& series) {
  json.field("name", printable(series.name));
  json.field("colour", series.colour);
  json.field("stroke", name_of(series.stroke));
  json.key("points").array([&] {
    for (const Point& point : series.points) {
      json.array([&] {
        write_number(json, point.x, 9);
        write_number(json, point.y, 5);
        if (point.note.empty()) return;
        json.value(printable(point.note));
        json.value(point.doubtful);
        if (!point.invalid && !point.x_range && !point.y_range && point.tag.empty()) return;
        json.value(point.invalid);
        for (const std::optional<Range>& range : {point.x_range, point.y_range})
          json.raw(range ? fmt::format("[{:.5g},{:.5g}]", range->low, range->high) : "null");
        json.value(point.tag);
      });
    }
  });
}

}  // namespace

bool Chart::empty() const { return std::ranges::none_of(series, has_value); }

std::string nth_colour(std::size_t number) { return fmt::format("c{}", number % 10 + 1); }

std::string to_json(const Chart& chart) {
  const auto write = [&](json::Writer& json) {
    json.field("unit", chart.unit);
    json.field("across", name_of(chart.across));
    json.field("xLabel", chart.x_label);
    json.field("barWidth", chart.bar_width);
    json.key("series").array([&] {
      for (const Series& series : chart.series) {
        if (has_value(series)) json.object([&] { write_series(json, series); });
      }
    });
    write_objects(json, "bands", chart.bands, [&](const Band& band) {
      json.field("from", band.from);
      json.field("to", band.to);
      json.field("label", band.label);
    });
    const auto write_level = [&](const Level& level) {
      json.field("y", level.y);
      json.field("label", level.label);
    };
    write_objects(json, "levels", chart.levels, write_level);
    write_objects(json, "marks", chart.marks, write_level);
    json.field("leads", chart.leads);
    json.field("yLabel", chart.y_label);
    json.field("spansRatios", chart.spans_ratios);
  };
  return json_object(write, json::Writer::Layout::one_line);
}

}  // namespace inferometer::report::html
