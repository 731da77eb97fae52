#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "report/columns.hpp"
#include "report/layout.hpp"

namespace inferometer::report {
namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t margin = screen_width - entry_width;

std::size_t line_break(std::string_view text) {
  if (text.size() <= entry_width) return text.size();
  if (const std::size_t space = text.rfind(' ', entry_width); space != npos) return space;
  if (const std::size_t slash = text.rfind('/', entry_width - 1); slash != npos && slash > entry_width / 2)
    return slash + 1;
  std::size_t at = entry_width;
  while (is_utf8_continuation(text[at])) --at;
  return at;
}

Lines entry_lines(std::string_view safe_text) {
  Lines lines;
  for (std::string_view rest = trim(safe_text); !rest.empty();) {
    const std::size_t end = line_break(rest);
    lines.emplace_back(trim(rest.substr(0, end)));
    rest = trim(rest.substr(end));
  }
  return lines;
}

std::vector<std::size_t> column_widths(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], columns_of(row[i]));
  }
  return widths;
}

// The first column, and those from `from` up to `to`.
Lines table_lines(const std::vector<Row>& rows, std::span<const std::size_t> widths, std::size_t from,
                  std::size_t to) {
  const auto shown = widths.subspan(from, to - from);
  const std::size_t used = std::min(screen_width, std::reduce(shown.begin(), shown.end(), widths.front()));
  const std::size_t gap = std::clamp<std::size_t>((screen_width - used) / shown.size(), 1, 4);
  Lines lines;
  for (const Row& row : rows) {
    std::string& text = lines.emplace_back(row.empty() ? "" : fmt::format("{:<{}}", row[0], widths[0]));
    for (std::size_t i = from; i < std::min(to, row.size()); ++i)
      text += fmt::format("{:>{}}", row[i], widths[i] + gap);
    text.erase(text.find_last_not_of(' ') + 1);
  }
  return lines;
}

// Past the last column that fits beside the first. It takes at least one.
std::size_t end_of_fitting(std::span<const std::size_t> widths, std::size_t from) {
  std::size_t used = widths.front() + 1 + widths[from];
  std::size_t to = from + 1;
  for (; to < widths.size() && used + 1 + widths[to] <= screen_width; ++to) used += 1 + widths[to];
  return to;
}

std::string cut_to(const std::string& line, std::size_t width) {
  return columns_of(line) <= width ? line : excerpt(line, width - std::string_view{"..."}.size());
}

}  // namespace

// An item as lines, of which `shown` are printed.
struct Screen::Block {
  Item item;
  Lines lines;
  std::size_t headings = 0;
  bool lacks_columns = false;
  std::size_t shown = lines.size();

  bool is_table() const { return item.kind == Kind::table; }

  // On one screen: with fewer it would say nothing, and with more a long text would crowd out the rest.
  std::size_t fewest() const { return std::min(lines.size(), is_table() ? headings + 5 : 1); }
  std::size_t most() const {
    return is_table() ? lines.size()
                      : std::min<std::size_t>(lines.size(), item.kind == Kind::cut_entry ? 2 : 7);
  }

  // A table loses its middle, as its first and last stages say the most. An entry loses its end.
  Lines shown_lines() const {
    Lines kept = lines;
    if (shown == lines.size()) return kept;
    if (!is_table()) {
      kept.resize(shown);
      kept.back() = cut_to(kept.back() + " ...", entry_width);
      return kept;
    }
    const std::size_t hidden = lines.size() - shown + 1;
    const auto first = kept.begin() + static_cast<std::ptrdiff_t>(headings + (shown - headings - 1) / 2);
    *first = fmt::format("... {} more", hidden);
    kept.erase(first + 1, first + static_cast<std::ptrdiff_t>(hidden));
    return kept;
  }

  // Gives `height` lines to the blocks that need them most. False if one that should show whole does not.
  static bool share_out(std::vector<Block>& blocks, std::size_t height) {
    std::set<std::size_t> paragraphs;  // Each starts with a blank line.
    const auto admit = [&](Need need) {
      const Block* head = nullptr;
      for (Block& block : blocks) {
        if (!block.item.continues) head = &block;
        const bool lacks_table = head != &block && head->is_table() && head->shown == 0;
        const std::size_t cost = block.fewest() + (paragraphs.contains(block.item.paragraph) ? 0 : 1);
        if (block.item.need != need || lacks_table || cost > height) continue;
        paragraphs.insert(block.item.paragraph);
        block.shown = block.fewest();
        height -= cost;
      }
    };
    const auto grow = [&](Need need) {
      for (Block& block : blocks) {
        if (block.item.need != need || block.shown == 0) continue;
        const std::size_t more = std::min(height, block.most() - block.shown);
        block.shown += more;
        height -= more;
      }
    };
    for (Block& block : blocks) block.shown = 0;
    for (const Need need : {Need::vital, Need::usual, Need::detail, Need::extra}) {
      admit(need);
      grow(need);
    }
    return std::ranges::all_of(blocks, [](const Block& block) {
      return !block.lacks_columns &&
             block.shown == (block.item.kind == Kind::cut_entry ? block.most() : block.lines.size());
    });
  }
};

void Screen::entry(std::string_view label, std::string_view text, Style style) {
  keep(Kind::entry, label, text, style);
}

void Screen::cut_entry(std::string_view label, std::string_view text, Style style) {
  keep(Kind::cut_entry, label, text, style);
}

void Screen::whole_entry(std::string_view label, std::string_view text, Style style) {
  keep(Kind::whole_entry, label, text, style);
}

void Screen::table(const std::vector<Row>& rows, std::size_t headings) {
  items_.push_back({Kind::table, tables_.size(), need_, paragraph_});
  tables_.push_back({rows, headings});
}

void Screen::copy_entries(const Screen& from, std::initializer_list<std::string_view> labels) {
  std::string_view last;
  for (const auto& [label, text, style] : from.entries_) {
    if (std::ranges::count(labels, label) > 0) entry(label == last ? "" : label, text, style);
    last = label;
  }
}

void Screen::keep(Kind kind, std::string_view label, std::string_view text, Style style) {
  if (trim(text).empty()) return;
  const bool continues = label.empty() && !items_.empty();
  // A note under a table has no label.
  const bool takes_label = continues && items_.back().kind != Kind::table;
  items_.push_back({kind, entries_.size(), need_, paragraph_, continues});
  entries_.push_back({takes_label ? entries_.back().label : std::string{label}, std::string{text}, style});
}

std::vector<Screen::Block> Screen::blocks(Width width) const {
  constexpr std::size_t longest_cut_entry = 600;
  std::vector<Block> all;
  for (const Item& item : items_) {
    if (item.kind != Kind::table) {
      std::string safe = printable(entries_[item.index].text);
      if (item.kind == Kind::cut_entry) safe = excerpt(safe, longest_cut_entry);
      all.push_back(
          {item, item.kind == Kind::whole_entry && width == Width::any ? Lines{safe} : entry_lines(safe)});
      continue;
    }
    const auto& [rows, headings] = tables_[item.index];
    const std::vector<std::size_t> widths = column_widths(rows);
    for (std::size_t from = 1; from < widths.size() && (from == 1 || width == Width::continued);) {
      const std::size_t to = width == Width::any ? widths.size() : end_of_fitting(widths, from);
      Block& block =
          all.emplace_back(Block{item, table_lines(rows, widths, from, to), headings, to < widths.size()});
      for (std::string& line : block.lines) line = width == Width::any ? line : cut_to(line, screen_width);
      from = to;
    }
  }
  return all;
}

std::string Screen::render(const std::vector<Block>& blocks) const {
  std::string text;
  std::size_t paragraph = 0;
  std::string_view label;  // Waits for the first line of its entries that is shown.
  const Block* last = nullptr;
  for (const Block& block : blocks) {
    if (!block.item.continues)
      label = block.is_table() ? std::string_view{} : entries_[block.item.index].label;
    if (block.shown == 0) continue;
    const bool goes_on = last != nullptr && last->is_table() && block.is_table();
    if (std::exchange(paragraph, block.item.paragraph) != block.item.paragraph || goes_on) text += '\n';
    last = &block;
    const Lines lines = block.shown_lines();
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (block.is_table()) {
        text += styled(lines[i], i < block.headings || lines[i - 1].empty() ? Style::bold : Style::plain);
      } else {
        text += styled(label, Style::bold) + std::string(margin - label.size(), ' ') +
                styled(lines[i], entries_[block.item.index].style);
        label = {};
      }
      text += '\n';
    }
  }
  return text;
}

std::string Screen::text() const { return render(blocks(Width::any)); }

std::string Screen::narrow_text() const { return render(blocks(Width::continued)); }

std::string Screen::one_screen(std::size_t height, std::string_view more) const {
  std::vector<Block> fitted = blocks(Width::cropped);
  if (Block::share_out(fitted, height)) return render(fitted);
  Screen note{colour_};
  note.entry("More", cut_to(std::string{more}, entry_width));
  Block::share_out(fitted, height - 1);
  return render(fitted) + note.text();
}

std::string Screen::styled(std::string_view text, Style style) const {
  constexpr std::array codes{0, 1, 32, 33, 31};
  if (!colour_ || style == Style::plain || text.empty()) return std::string{text};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<std::size_t>(style)], text);
}

}  // namespace inferometer::report
