#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace inferometer::input {

constexpr std::string_view csv_separators = ",;\t|";

struct CsvStyle {
  bool trims = true;  // Space around a cell is padding.
  // Cells are sentences, which may have been written without quoting. Text after a closing quote is then a
  // fault that ends the row, and not more of the cell.
  bool is_prose = false;
  bool has_one_column = false;  // So a separator is text, unless it follows a quoted cell.
};

// The cells of one row, without their quotes. Text in quotes is kept exactly.
class CsvRow {
 public:
  CsvRow() = default;
  explicit CsvRow(CsvStyle style) : style_{style} {}

  // Starts the row with `line`, which must outlive the cells. False if it ends inside quotes.
  bool start(std::string_view line, char separator);
  // Adds a line break and the next line to a row that ended inside quotes. False if it still does.
  bool extend(std::string_view line, std::string_view line_break);

  std::span<const std::string_view> cells() const { return cells_; }
  // Empty past the row's end.
  std::string_view cell(std::size_t column) const { return column < cells_.size() ? cells_[column] : ""; }
  // The number of cells up to the last that is not empty.
  std::size_t width() const;
  const CsvStyle& style() const { return style_; }
  bool has_text_after_quote() const { return has_text_after_quote_; }

 private:
  std::size_t plain_end(std::string_view line) const;
  std::string_view plain_cell(std::string_view text) const;
  bool only_starts_with_quote(std::string_view line) const;
  bool take_opening_quote(std::string_view& line) const;
  bool take_quoted(std::string_view& line);
  bool unquote(std::string_view line, bool in_quotes);

  CsvStyle style_;
  char separator_ = ',';
  std::vector<std::string_view> cells_;
  // Only rows with quotes are copied.
  std::string text_;
  std::vector<std::size_t> ends_;
  bool has_text_after_quote_ = false;
};

// "Context Tokens", "context_tokens" and "ContextTokens" are all "contexttokens".
std::string column_key(std::string_view name);

}  // namespace inferometer::input
