#include "input/csv.hpp"

#include <utility>

#include "base/text.hpp"

namespace inferometer::input {

bool CsvRow::start(std::string_view line, char separator) {
  separator_ = separator;
  cells_.clear();
  has_text_after_quote_ = false;
  if (line.find('"') != std::string_view::npos) {
    text_.clear();
    ends_.clear();
    return unquote(line, false);
  }
  while (true) {
    const std::size_t end = plain_end(line);
    cells_.push_back(plain_cell(line.substr(0, end)));
    if (end == std::string_view::npos) return true;
    line.remove_prefix(end + 1);
  }
}

bool CsvRow::extend(std::string_view line, std::string_view line_break) {
  text_ += line_break;
  return unquote(line, true);
}

std::size_t CsvRow::width() const {
  std::size_t width = cells_.size();
  while (width > 0 && cells_[width - 1].empty()) --width;
  return width;
}

std::size_t CsvRow::plain_end(std::string_view line) const {
  return style_.has_one_column ? std::string_view::npos : line.find(separator_);
}

std::string_view CsvRow::plain_cell(std::string_view text) const {
  const bool is_padded = style_.trims && !text.empty() && (text.front() <= ' ' || text.back() <= ' ');
  return is_padded ? trim(text) : text;
}

// Such as: "Hamlet" is by whom? Files with tabs or one column are often written without quoting.
bool CsvRow::only_starts_with_quote(std::string_view line) const {
  if (!style_.is_prose || (separator_ != '\t' && !style_.has_one_column)) return false;
  std::size_t quote = line.find('"', 1);
  while (quote != std::string_view::npos && line.substr(quote).starts_with("\"\""))
    quote = line.find('"', quote + 2);
  if (quote == std::string_view::npos) return false;
  const std::string_view after = line.substr(quote + 1);
  return !trim(after.substr(0, plain_end(after))).empty();
}

bool CsvRow::take_opening_quote(std::string_view& line) const {
  std::string_view rest = line;
  while (style_.trims && !rest.starts_with(separator_) && (rest.starts_with(' ') || rest.starts_with('\t')))
    rest.remove_prefix(1);
  if (!rest.starts_with('"') || only_starts_with_quote(rest)) return false;
  line = rest.substr(1);
  return true;
}

// Up to and with the closing quote. False if the line has none.
bool CsvRow::take_quoted(std::string_view& line) {
  while (true) {
    const std::size_t quote = line.find('"');
    text_ += line.substr(0, quote);
    if (quote == std::string_view::npos) return false;
    line.remove_prefix(quote + 1);
    if (!line.starts_with('"')) return true;
    text_ += '"';
    line.remove_prefix(1);
  }
}

bool CsvRow::unquote(std::string_view line, bool in_quotes) {
  for (bool goes_on = true; goes_on;) {
    const bool is_quoted = std::exchange(in_quotes, false) || take_opening_quote(line);
    if (is_quoted && !take_quoted(line)) return false;
    const std::string_view plain = line.substr(0, is_quoted ? line.find(separator_) : plain_end(line));
    if (!is_quoted) {
      text_ += plain_cell(plain);
    } else if (!trim(plain).empty()) {
      has_text_after_quote_ = true;
      text_ += plain.substr(0, plain.find_last_not_of(" \t") + 1);
    }
    ends_.push_back(text_.size());
    goes_on = plain.size() < line.size() && !(has_text_after_quote_ && style_.is_prose);
    if (goes_on) line.remove_prefix(plain.size() + 1);
  }
  std::size_t begin = 0;
  for (const std::size_t end : ends_) {
    cells_.push_back(std::string_view{text_}.substr(begin, end - begin));
    begin = end;
  }
  return true;
}

std::string column_key(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return key;
}

}  // namespace inferometer::input
