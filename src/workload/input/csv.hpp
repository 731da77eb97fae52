#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "workload/input/lines.hpp"

namespace inferometer::workload {

constexpr std::string_view csv_separators = ",;\t|";

// The cells of one row, without their quotes or the space around them. Text in quotes is kept exactly.
class CsvRow {
 public:
  // Starts the row with `line`, which must outlive the cells. False if it ends inside quotes.
  bool start(std::string_view line, char separator);
  // Adds a line break and the next line to a row that ended inside quotes. False if it still does.
  bool extend(std::string_view line, std::string_view line_break = "\n");

  std::span<const std::string_view> cells() const { return cells_; }
  // Empty past the row's end.
  std::string_view cell(std::size_t column) const { return column < cells_.size() ? cells_[column] : ""; }
  // The number of cells up to the last that is not empty.
  std::size_t width() const;

 private:
  enum class State : std::uint8_t { before_cell, plain, quoted, after_quote };

  bool unquote(std::string_view line);
  void take(char c);
  void end_cell();

  char separator_ = ',';
  std::vector<std::string_view> cells_;
  // Only rows with quotes are copied.
  State state_ = State::before_cell;
  std::string text_;
  std::vector<std::size_t> ends_;
  std::size_t kept_ = 0;  // How much of `text_` may not be trimmed.
};

class CsvReader {
 public:
  CsvReader(LineReader lines, char separator);

  // The next row that has any text, or null at the end. Valid until the next call.
  const CsvRow* next();

  std::uint64_t line() const { return line_; }  // Where that row starts.
  const std::string& file() const { return lines_.file(); }

 private:
  void close_quote();

  LineReader lines_;
  char separator_;
  CsvRow row_;
  std::uint64_t line_ = 0;
};

// "Context Tokens", "context_tokens" and "ContextTokens" are all "contexttokens".
std::string column_key(std::string_view name);

}  // namespace inferometer::workload
