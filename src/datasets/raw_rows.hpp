#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "input/bytes.hpp"
#include "model/plan/dataset.hpp"

// Splits a file into rows, in bounded memory. Whatever the format, a row comes out as JSON.
namespace inferometer::workload {

struct RawRow {
  std::string json;          // Not yet parsed.
  std::uint64_t line = 0;    // Where it starts.
  std::string problem;       // Not empty if it is already known to be bad.
  std::size_t file = 0;      // Among a dataset's files.
  std::uint64_t number = 0;  // Among a dataset's rows, from 0.

  bool operator==(const RawRow&) const = default;
};

class RawRows {
 public:
  virtual ~RawRows() = default;

  // Throws Error where the rest of the file cannot be read.
  virtual std::optional<RawRow> next() = 0;
  virtual std::string_view format() const = 0;  // Such as "JSON lines".
};

// Tells the format from the content, and from the name where the content could be several things. A
// `format` such as "csv" takes the place of the name's extension.
std::unique_ptr<RawRows> read_raw_rows(std::unique_ptr<ByteSource> bytes, const std::string& file,
                                       const DataColumnNames& columns, const std::string& format = {});

bool looks_like_json(std::string_view head);
std::unique_ptr<RawRows> json_rows(OpenText text, const DataColumnNames& columns);

// Only where it could hardly be lines of prompts.
bool looks_like_yaml(std::string_view head, const DataColumnNames& columns);
std::unique_ptr<RawRows> yaml_rows(OpenText text, const DataColumnNames& columns);

struct TableHeader {
  std::uint64_t line = 0;
  char separator = ',';
  std::size_t width = 0;
};

// The line near the top that names the most known columns, one of which must hold a request.
std::optional<TableHeader> find_table_header(std::string_view head, const DataColumnNames& columns);
std::unique_ptr<RawRows> table_rows(OpenText text, TableHeader header);
std::unique_ptr<RawRows> text_rows(OpenText text);

}  // namespace inferometer::workload
