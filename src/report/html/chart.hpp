#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"

// What page.js draws.
namespace inferometer::report::html {

struct Range {
  double low = 0, high = 0;
};

struct Point {
  double x = 0;
  std::optional<double> y;  // Absent: a gap in the line.
  std::string note;         // For its tooltip.
  bool doubtful = false;    // Drawn hollow.
  bool invalid = false;     // Drawn as a cross.
  std::optional<Range> x_range, y_range;
  std::string tag;  // Beside it, in a chart that leads.
};

enum class Stroke : std::uint8_t { line, dashed, area, bars, front };
constexpr auto names_of(Stroke /*tag*/) { return name_list("line", "dashed", "area", "bars", "front"); }

struct Series {
  std::string name;
  std::string colour;  // A variable of page.css, without its dashes.
  Stroke stroke = Stroke::line;
  std::vector<Point> points;
};

// A shaded span of x, such as a stage.
struct Band {
  double from = 0, to = 0;
  std::string label;
};

// A level of y, such as a target.
struct Level {
  double y = 0;
  std::string label;
};

// What x is. On `percentile`, each further nine takes the same room.
enum class Across : std::uint8_t { load, percentile, time, length, turn };
constexpr auto names_of(Across /*tag*/) { return name_list("load", "percentile", "time", "length", "turn"); }

struct Chart {
  std::string title, unit;
  Across across = Across::load;
  std::string x_label;
  std::vector<Series> series;
  std::vector<Band> bands;
  std::vector<Level> levels;
  double bar_width = 0;      // In units of x.
  std::vector<Level> marks;  // Levels of x.
  std::string y_label;
  bool leads = false;         // It is taller.
  bool spans_ratios = false;  // Then x is logarithmic, if it ranges widely.

  bool empty() const;
};

// "c1" to "c10", round and round.
std::string nth_colour(std::size_t number);

// Without series that have no value.
std::string to_json(const Chart& chart);

}  // namespace inferometer::report::html
