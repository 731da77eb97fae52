#include "workload/input/csv.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"

namespace inferometer::workload {
namespace {

bool is_padding(char c) { return c == ' ' || c == '\t'; }

std::string_view trim_cell(std::string_view cell) {
  const bool padded = !cell.empty() && (cell.front() <= ' ' || cell.back() <= ' ');
  return padded ? trim(cell) : cell;
}

}  // namespace

bool CsvRow::start(std::string_view line, char separator) {
  separator_ = separator;
  cells_.clear();
  if (line.find('"') != std::string_view::npos) {
    state_ = State::before_cell;
    text_.clear();
    ends_.clear();
    kept_ = 0;
    return unquote(line);
  }
  while (true) {
    const std::size_t end = line.find(separator);
    cells_.push_back(trim_cell(line.substr(0, end)));
    if (end == std::string_view::npos) return true;
    line.remove_prefix(end + 1);
  }
}

bool CsvRow::extend(std::string_view line, std::string_view line_break) {
  text_ += line_break;
  return unquote(line);
}

std::size_t CsvRow::width() const {
  std::size_t width = cells_.size();
  while (width > 0 && cells_[width - 1].empty()) --width;
  return width;
}

bool CsvRow::unquote(std::string_view line) {
  for (const char c : line) take(c);
  if (state_ == State::quoted) return false;
  end_cell();
  std::size_t begin = 0;
  for (const std::size_t end : ends_) {
    cells_.push_back(std::string_view{text_}.substr(begin, end - begin));
    begin = end;
  }
  return true;
}

void CsvRow::take(char c) {
  if (state_ == State::quoted) {
    if (c == '"') {
      state_ = State::after_quote;
      kept_ = text_.size();
    } else {
      text_ += c;
    }
  } else if (c == separator_) {
    end_cell();
  } else if (c == '"' && state_ != State::plain) {
    if (state_ == State::after_quote) text_ += c;
    state_ = State::quoted;
  } else if (!is_padding(c) || state_ != State::before_cell) {
    text_ += c;
    state_ = State::plain;
  }
}

void CsvRow::end_cell() {
  while (text_.size() > kept_ && is_padding(text_.back())) text_.pop_back();
  kept_ = text_.size();
  ends_.push_back(text_.size());
  state_ = State::before_cell;
}

CsvReader::CsvReader(LineReader lines, char separator) : lines_{std::move(lines)}, separator_{separator} {}

const CsvRow* CsvReader::next() {
  while (const auto line = lines_.next()) {
    line_ = lines_.line();
    if (!row_.start(*line, separator_)) close_quote();
    if (row_.width() > 0) return &row_;
  }
  return nullptr;
}

void CsvReader::close_quote() {
  for (std::size_t bytes = 0; bytes <= lines_.max_line_bytes();) {
    const std::string line_break{lines_.line_end()};
    const auto line = lines_.next();
    if (!line) break;
    if (row_.extend(*line, line_break)) return;
    bytes += line->size() + 1;
  }
  throw Error{Diagnostic{.file = file(),
                         .line = line_,
                         .problem = fmt::format("a quote opens here and does not close within {} bytes",
                                                with_commas(lines_.max_line_bytes())),
                         .hint = "close it, or remove it"}};
}

std::string column_key(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return key;
}

}  // namespace inferometer::workload
