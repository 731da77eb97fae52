#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/errors.hpp"
#include "report/html/chart.hpp"
#include "report/layout.hpp"

namespace inferometer::report::html {

// A headline figure.
struct Tile {
  std::string name, value, unit, detail;
  Screen::Style style = Screen::Style::plain;
};

// Builds the page. It alone writes markup: all that it is given is text, which it escapes, and it cuts every
// text and table to a limit, so that the file's size has one.
class Document {
 public:
  Document(std::string_view title, std::string_view subtitle);

  // Its heading appears only once something is put under it.
  void section(std::string_view heading, std::string_view explanation = {});

  void verdict(std::string_view headline, Screen::Style style, std::span<const Screen::Entry> reasons);
  void tiles(std::string_view caption, std::span<const Tile> tiles);
  void charts(const std::vector<Chart>& charts);
  void table(const Screen::Table& table, std::size_t text_columns = 1);
  void tables(const Screen& screen);  // With the notes under them.
  void facts(std::span<const Screen::Entry> entries);
  void errors(std::string_view source, std::span<const metrics::ErrorGroup> groups);
  void folded_text(std::string_view summary, std::string_view text);
  void note(std::string_view text);

  std::string finish() const;

 private:
  void add(std::string_view markup);

  std::string title_, header_, links_, body_;
  std::string waiting_link_, waiting_heading_;
};

}  // namespace inferometer::report::html
