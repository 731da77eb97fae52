#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "input/csv.hpp"
#include "input/json_cursor.hpp"
#include "input/lines.hpp"

// Cuts a file's text into rows, for datasets, traces and sessions alike. Parquet comes as JSON lines.
//
// A table of prose, such as prompts, may hold any text, and a bad row of it may be skipped. So its readers
// pass over little, and name a row's `problem` where those of other tables throw Error.
namespace inferometer::input {

// In prose, the file starts as JSON does. In another table, titles and comments may come first.
bool looks_like_json(std::string_view head, bool is_prose);

class CsvReader {
 public:
  // The first `lines_to_skip` are titles, or a header that has been read.
  CsvReader(LineReader lines, char separator, std::uint64_t lines_to_skip = 0, CsvStyle style = {});

  // The next row that has any text, or null at the end. Valid until the next call.
  const CsvRow* next();
  void restyle(CsvStyle style) { row_ = CsvRow{style}; }
  // Counts that row as padding, for a header that comes again.
  void pass_over() { padding_.add(Padding::room_a_row + bytes_, file(), line_); }

  std::string_view problem() const { return problem_; }
  std::uint64_t line() const { return line_; }  // Where that row starts.
  const std::string& file() const { return lines_.file(); }

 private:
  void close_quote();

  LineReader lines_;
  char separator_;
  CsvRow row_;
  Padding padding_;
  std::uint64_t line_ = 0;
  std::size_t bytes_ = 0;
  std::string_view problem_;
};

// Reads JSON lines, or arrays.
class JsonReader {
 public:
  // Where the rows start inside the value that `text` starts with. Absent if that value is itself a row.
  using FindRows = std::function<std::optional<std::size_t>(std::string_view text)>;

  // `hint` says what the file should hold. With `find_rows` the table is prose, whose rows may be any values.
  // Without it they are objects, and titles above them are passed over.
  JsonReader(OpenText text, std::size_t max_row_bytes, std::string hint, FindRows find_rows = {});

  // The next row's text, which is not yet parsed, or null at the end.
  std::string* next();

  std::string_view problem() const { return problem_; }
  std::uint64_t line() const { return line_; }  // Where that row starts.
  bool has_rows_at_top() const { return rows_at_top_; }

 private:
  enum class Place : std::uint8_t { top, list, wrapped_list, after_wrapped_list };

  bool pass_structure();
  bool enter_list();
  bool take_object();
  [[noreturn]] void refuse(std::string problem) const;

  JsonCursor cursor_;
  FindRows find_rows_;
  std::string row_;
  std::string_view problem_;
  Place place_ = Place::top;
  bool rows_at_top_ = false;
  std::uint64_t line_ = 0;
};

}  // namespace inferometer::input
