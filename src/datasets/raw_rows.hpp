#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "datasets/row_json.hpp"
#include "input/bytes.hpp"
#include "model/plan/dataset.hpp"
#include "prompts/stream.hpp"

// Splits a file into rows, in bounded memory. Whatever the format, a row comes out as JSON.
namespace inferometer::workload {

struct RawRow {
  std::string json;          // Not yet parsed.
  std::uint64_t line = 0;    // Where it starts.
  std::string problem;       // Not empty if it is already known to be bad.
  std::string_view format;   // Of its file, such as "JSON lines".
  std::size_t file = 0;      // Among a dataset's files.
  std::uint64_t number = 0;  // Among a dataset's rows, from 0.

  // Throws BadRow.
  json::Value parse() const {
    if (!problem.empty()) throw BadRow{problem};
    return parse_json(json);
  }

  bool operator==(const RawRow&) const = default;
};

// Throws Error where the rest of the file cannot be read.
using RawRows = std::unique_ptr<Stream<RawRow>>;

// Tells the format from the content, and from the name where the content could be several things. A
// `format` such as "csv" takes the place of the name's extension.
RawRows read_raw_rows(std::unique_ptr<input::ByteSource> bytes, const std::string& file,
                      const DataColumnNames& columns, const std::string& format = {});

RawRows json_rows(input::OpenText text, const DataColumnNames& columns);

// Only where it could hardly be lines of prompts.
bool looks_like_yaml(std::string_view head, const DataColumnNames& columns);
RawRows yaml_rows(input::OpenText text, const DataColumnNames& columns);

struct TableHeader {
  std::uint64_t line = 0;
  char separator = ',';
  std::size_t width = 0;
};

// The line near the top that names the most known columns, one of which must hold a request.
std::optional<TableHeader> find_table_header(std::string_view head, const DataColumnNames& columns);
RawRows table_rows(input::OpenText text, TableHeader header);
RawRows text_rows(input::OpenText text);

}  // namespace inferometer::workload
