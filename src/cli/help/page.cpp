#include "cli/help/page.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/word_list.hpp"
#include "config/reference.hpp"

namespace inferometer::cli {
namespace {

// A bar would end its cell, so choices are listed with slashes.
std::string table_line(const Page::Cells& cells) {
  std::string line = "|";
  for (std::string cell : cells) {
    std::ranges::replace(cell, '|', '/');
    line += fmt::format(" {} |", fmt::join(items_of(cell, '\n'), "<br>"));
  }
  return line + '\n';
}

}  // namespace

void Page::title(std::string_view text, std::string_view topic) {
  if (!markdown_) return;
  text_ += fmt::format(
      "# {}\n\n<!-- `./dev reference` writes this from `inferometer help {} --markdown`. -->\n", text, topic);
}

void Page::heading(std::string_view text, int level) {
  text_ += markdown_ ? fmt::format("\n{:#<{}} {}\n", "", level, text) : fmt::format("\n{}:\n", text);
}

void Page::paragraph(std::string_view text) {
  if (markdown_ || !text_.ends_with(":\n")) text_ += '\n';
  text_ += markdown_ ? fmt::format("{}\n", text) : config::wrapped_help(text);
}

void Page::table(const Cells& headings, const std::vector<Cells>& rows) {
  if (rows.empty()) return;
  if (markdown_ || !text_.ends_with(":\n")) text_ += '\n';
  if (markdown_) text_ += table_line(headings) + table_line(Cells(headings.size(), "---"));
  for (const Cells& row : rows) {
    std::string help = row[1];
    for (std::size_t i = 2; i < row.size(); ++i) {
      if (row[i].empty()) continue;
      if (!help.ends_with('.')) help += '.';
      help += fmt::format(" {}: {}{}", headings[i], row[i], row[i].ends_with('.') ? "" : ".");
    }
    text_ += markdown_ ? table_line(row) : config::help_entry(config::plain_help(row[0]), help);
  }
}

std::string code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

}  // namespace inferometer::cli
