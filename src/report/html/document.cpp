#include "report/html/document.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "base/version.hpp"

namespace inferometer::embedded {
std::string_view chart_js();
std::string_view chart_js_licence();
std::string_view page_css();
std::string_view page_js();
}  // namespace inferometer::embedded

namespace inferometer::report::html {
namespace {

constexpr std::size_t max_text_bytes = 1000;
constexpr std::size_t max_folded_bytes = std::size_t{64} << 10U;
constexpr std::size_t max_rows = 200;
constexpr std::size_t max_error_kinds = 20;
constexpr std::size_t max_messages_a_kind = 5;

// For an element's content, or an attribute in single quotes.
std::string escaped(std::string_view text) {
  std::string markup;
  for (const char c : text) {
    constexpr auto entities = name_list("&amp;", "&lt;", "&gt;", "&#39;");
    const std::size_t at = std::string_view{"&<>'"}.find(c);
    at == std::string_view::npos ? markup += c : markup += entities[at];
  }
  return markup;
}

std::string shown(std::string_view text) {
  return escaped(excerpt(printable(text.substr(0, 2 * max_text_bytes)), max_text_bytes));
}

std::string_view class_of(Screen::Style style) {
  return name_list("plain", "bold", "good", "warning", "bad")[static_cast<std::size_t>(style)];
}

std::string row_markup(const Row& row, bool heading, std::size_t text_columns) {
  std::string markup = "<tr>";
  for (std::size_t i = 0; i < row.size(); ++i) {
    markup += fmt::format("<{0}{1}>{2}</{0}>", heading ? "th" : "td", i < text_columns ? " class='text'" : "",
                          shown(row[i]));
  }
  return markup + "</tr>\n";
}

std::string facts_markup(std::span<const Screen::Entry> entries) {
  std::string markup;
  const std::string* label = nullptr;
  for (const Screen::Entry& entry : entries.first(std::min(entries.size(), max_rows))) {
    if (!label || *label != entry.label) markup += fmt::format("<dt>{}</dt>", shown(entry.label));
    label = &entry.label;
    markup += fmt::format("<dd class='{}'>{}</dd>\n", class_of(entry.style), shown(entry.text));
  }
  return markup.empty() ? markup : "<dl>" + markup + "</dl>\n";
}

}  // namespace

Document::Document(std::string_view title, std::string_view subtitle)
    : title_{shown(title)}, header_{fmt::format("<h1>{}</h1>\n<p>{}</p>\n", title_, shown(subtitle))} {}

void Document::section(std::string_view heading, std::string_view explanation) {
  std::string id = escaped(lower_case(heading));
  std::ranges::replace(id, ' ', '-');
  std::erase(id, '?');
  waiting_link_ = fmt::format("<a href='#{}'>{}</a>\n", id, shown(heading));
  waiting_heading_ = fmt::format("</section>\n<section id='{}'>\n<h2>{}</h2>\n", id, shown(heading));
  if (!explanation.empty()) waiting_heading_ += fmt::format("<p class='note'>{}</p>\n", shown(explanation));
}

void Document::verdict(std::string_view headline, Screen::Style style,
                       std::span<const Screen::Entry> reasons) {
  add(fmt::format("<div class='verdict {}'><p>{}</p>\n{}</div>\n", class_of(style), shown(headline),
                  facts_markup(reasons)));
}

void Document::tiles(std::string_view caption, std::span<const Tile> tiles) {
  note(caption);
  add("<div class='tiles'>\n");
  for (const Tile& tile : tiles) {
    add(fmt::format(
        "<div class='card'><span>{}</span><p class='{}'>{} <small>{}</small></p><span>{}</span></div>\n",
        shown(tile.name), class_of(tile.style), shown(tile.value), shown(tile.unit), shown(tile.detail)));
  }
  add("</div>\n");
}

void Document::charts(const std::vector<Chart>& charts) {
  std::string markup;
  std::size_t count = 0;
  for (const Chart& chart : charts) {
    if (chart.empty()) continue;
    ++count;
    markup += fmt::format(
        "<figure class='card'><figcaption>{0} <span>{1}</span></figcaption>\n"
        "<div{3}><canvas role='img' aria-label='{0}' data-chart='{2}'></canvas></div></figure>\n",
        shown(chart.title), shown(chart.unit), escaped(to_json(chart)), chart.leads ? " class='tall'" : "");
  }
  if (count > 0)
    add(fmt::format("<div class='charts {}'>\n{}</div>\n", count % 3 == 0 ? "thirds" : "halves", markup));
}

void Document::table(const Screen::Table& table, std::size_t text_columns) {
  const std::vector<Row>& rows = table.rows;
  const std::size_t end = std::min(rows.size(), table.headings + max_rows);
  // The console needs two lines for some headings.
  Row heading(rows.front().size());
  for (std::size_t i = 0; i < table.headings; ++i) {
    for (std::size_t column = 0; column < heading.size(); ++column) heading[column] += " " + rows[i][column];
  }
  for (std::string& cell : heading) cell = std::string{trim(cell)};

  add("<div class='card scrolls'><table>\n" + row_markup(heading, true, text_columns));
  for (std::size_t i = table.headings; i < end; ++i) {
    if (!rows[i].empty()) add(row_markup(rows[i], rows[i - 1].empty(), text_columns));
  }
  add("</table></div>\n");
  if (end < rows.size())
    note(fmt::format("The JSON reports have {}.", count_of(rows.size() - end, "more row")));
}

void Document::tables(const Screen& screen) {
  for (const Screen::Table& each : screen.tables()) table(each);
  for (const Screen::Entry& entry : screen.entries()) note(entry.text);
}

void Document::facts(std::span<const Screen::Entry> entries) {
  if (!entries.empty()) add("<div class='card'>" + facts_markup(entries) + "</div>\n");
}

void Document::errors(std::string_view source, std::span<const metrics::ErrorGroup> groups) {
  for (const auto& [label, count, messages, session_ids] :
       groups.first(std::min(groups.size(), max_error_kinds))) {
    add(fmt::format("<div class='card error'><p><b class='bad'>{} &times;</b> {} <span>{}</span></p>\n",
                    with_commas(count), shown(label), shown(source)));
    const std::size_t kept = std::min(messages.size(), max_messages_a_kind);
    for (std::size_t i = 0; i < kept; ++i) {
      if (!messages[i].empty()) add(fmt::format("<pre>{}</pre>\n", shown(messages[i])));
    }
    if (kept < messages.size())
      note(fmt::format("The JSON reports have {}.", count_of(messages.size() - kept, "other message")));
    add("</div>\n");
  }
  if (groups.size() > max_error_kinds)
    note(fmt::format("The JSON reports have {}.", count_of(groups.size() - max_error_kinds, "other kind")));
}

void Document::folded_text(std::string_view summary, std::string_view text) {
  const std::string kept = excerpt(text, max_folded_bytes);
  std::string lines;
  for (std::string_view rest = kept; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    lines += escaped(printable(line)) + '\n';
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  }
  if (lines.empty()) return;
  add(fmt::format("<details class='card'><summary>{}</summary><pre>{}</pre></details>\n", shown(summary),
                  lines));
}

void Document::note(std::string_view text) {
  if (!text.empty()) add(fmt::format("<p class='note'>{}</p>\n", shown(text)));
}

void Document::add(std::string_view markup) {
  links_ += std::exchange(waiting_link_, {});
  body_ += std::exchange(waiting_heading_, {});
  body_ += markup;
}

std::string Document::finish() const {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{} - inferometer</title>
<style>
{}</style>
</head>
<body>
<nav><b>inferometer</b>
{}</nav>
<main>
<header>
{}</header>
<section>
{}</section>
</main>
<footer>Made by inferometer {}. <noscript>The charts need JavaScript.</noscript>
<details><summary>Charts by Chart.js</summary><pre>{}</pre></details></footer>
<script>
{}</script>
<script>
{}</script>
</body>
</html>
)",
                     title_, embedded::page_css(), links_, header_, body_, version(),
                     embedded::chart_js_licence(), embedded::chart_js(), embedded::page_js());
}

}  // namespace inferometer::report::html
