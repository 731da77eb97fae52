#include "input/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace inferometer::input {

bool looks_like_json(std::string_view head, bool is_prose) {
  if (is_prose) {
    std::string_view text = without_space(head);
    const bool is_list = text.starts_with('[');
    while (text.starts_with('[')) text = without_space(text.substr(1));
    if (text.starts_with('{')) return without_space(text.substr(1)).starts_with('"');
    return is_list && text.starts_with('"');
  }
  // Some line starts an object, and is not inside a quoted cell.
  while (!head.empty()) {
    const std::string_view line = trim(take_line(head));
    const std::size_t start = line.find_first_not_of("[ \t\x1E");
    if (line == "[]" || (start != npos && line[start] == '{')) return true;
    const bool is_comment = line.starts_with('#') || line.starts_with("//");
    if (!is_comment && line.find('"') != npos) return false;
  }
  return false;
}

CsvReader::CsvReader(LineReader lines, char separator, std::uint64_t lines_to_skip, CsvStyle style)
    : lines_{std::move(lines)}, separator_{separator}, row_{style} {
  for (; lines_to_skip > 0; --lines_to_skip) lines_.next();
}

const CsvRow* CsvReader::next() {
  const bool is_prose = row_.style().is_prose;
  const auto has_text = [&](std::string_view cell) { return !(is_prose ? trim(cell) : cell).empty(); };
  while (const auto line = is_prose ? lines_.next_prose() : lines_.next()) {
    line_ = lines_.line();
    bytes_ = line->size() + 1;
    problem_ = {};
    if (!row_.start(*line, separator_)) close_quote();
    if (is_prose && problem_.empty() && row_.has_text_after_quote())
      problem_ = "text follows a closing quote; double a quote in a cell";
    if (!problem_.empty() || std::ranges::any_of(row_.cells(), has_text)) {
      padding_.add_row();
      return &row_;
    }
    padding_.add(bytes_, file(), line_);
  }
  return nullptr;
}

void CsvReader::close_quote() {
  const bool is_prose = row_.style().is_prose;
  for (std::size_t bytes = is_prose ? bytes_ - 1 : 0; bytes <= lines_.max_line_bytes();) {
    const std::string line_break{is_prose ? "\n" : lines_.line_end()};
    const auto line = lines_.next();
    if (!line) break;
    if (row_.extend(*line, line_break)) return;
    bytes += line->size() + 1;
  }
  problem_ = "a quote opens here and does not close";
  if (is_prose) return;
  throw Error{Diagnostic{file(), line_,
                         fmt::format("{} within {} bytes", problem_, with_commas(lines_.max_line_bytes())),
                         "close it, or remove it"}};
}

JsonReader::JsonReader(OpenText text, std::size_t max_row_bytes, std::string hint, FindRows find_rows)
    : cursor_{std::move(text), max_row_bytes, std::move(hint)}, find_rows_{std::move(find_rows)} {}

std::string* JsonReader::next() {
  while (cursor_.skip_to_value()) {
    if (pass_structure()) continue;
    if (find_rows_) {
      line_ = cursor_.line();
      row_ = cursor_.take_value(place_ == Place::top ? "\n" : ",]\n");
    } else if (!take_object()) {
      continue;
    }
    rows_at_top_ = rows_at_top_ || place_ == Place::top;
    return &row_;
  }
  if (std::exchange(place_, Place::top) == Place::top) return nullptr;
  if (!find_rows_) refuse("the file ends after this row, without the array's closing bracket");
  problem_ = "the file ends before its list of rows does; it may be cut short";
  line_ = cursor_.line();
  row_.clear();
  return &row_;
}

// Takes a bracket of the list of rows, or a part of the object around that. False at anything else.
bool JsonReader::pass_structure() {
  const char c = cursor_.front();
  if (place_ == Place::after_wrapped_list) {
    if (c == '}') place_ = Place::top;
    cursor_.take(c == '}' || c == ':' ? 1 : cursor_.measure(",}").size);
    return true;
  }
  if (c == ']' && (place_ != Place::top || !find_rows_)) {
    place_ = place_ == Place::wrapped_list ? Place::after_wrapped_list : Place::top;
  } else if (c == '[' && !find_rows_) {
    place_ = Place::list;
  } else {
    return find_rows_ && place_ == Place::top && !rows_at_top_ && enter_list();
  }
  cursor_.take(1);
  return true;
}

bool JsonReader::enter_list() {
  const std::optional<std::size_t> start = find_rows_(cursor_.peek(std::size_t{256} << 10U));
  if (!start) return false;
  place_ = cursor_.take(*start).front() == '[' ? Place::list : Place::wrapped_list;
  return true;
}

// False for a title.
bool JsonReader::take_object() {
  const std::uint64_t line = cursor_.line();
  if (cursor_.front() != '{') {
    const std::string_view text = cursor_.take_value("\r\n");
    if (line_ == 0 && text.find('"') == npos) {
      if (text.find(']') != npos) place_ = Place::top;
      return false;
    }
    line_ = line;
    refuse(fmt::format("\"{}\" is not a JSON object", excerpt(text, 60)));
  }
  line_ = line;
  const JsonExtent extent = cursor_.measure();
  if (!extent.is_closed) refuse("this row is cut short, or a quote or brace is missing");
  row_ = cursor_.take(extent.size);
  for (const std::size_t comma : extent.loose_commas) row_[comma] = ' ';
  return true;
}

void JsonReader::refuse(std::string problem) const {
  throw Error{Diagnostic{cursor_.file(), line_, std::move(problem), cursor_.hint()}};
}

}  // namespace inferometer::input
