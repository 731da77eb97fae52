#include "workload/dataset/raw_rows.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"
#include "workload/input/files.hpp"
#include "workload/input/lines.hpp"

namespace inferometer::workload {
namespace {

constexpr std::size_t head_bytes = std::size_t{64} << 10U;

[[noreturn]] void refuse_table(const OpenText& text) {
  std::string_view lines = trim(text.head);
  throw Error{Diagnostic{
      .file = text.file,
      .problem =
          fmt::format("no column holds the prompts; the first line is: {}", excerpt(take_line(lines), 200)),
      .hint =
          "name it with --data.columns.prompt NAME; a file with no header needs one, or the ending .txt"}};
}

}  // namespace

std::unique_ptr<RawRows> read_raw_rows(std::unique_ptr<ByteSource> bytes, const std::string& file,
                                       const DataColumnNames& columns, const std::string& format) {
  OpenText text;
  text.rest = decode_text(std::move(bytes), file);
  text.file = file;
  fill_to(head_bytes, text.head, *text.rest);
  if (text.head.find('\0') < head_bytes) {
    throw Error{Diagnostic{.file = file,
                           .problem = "this file is not text",
                           .hint = "a dataset is JSON, JSON lines, CSV, text or Parquet"}};
  }
  if (looks_like_json(text.head)) return json_rows(std::move(text), columns);

  const std::string extension = format.empty() ? data_extension(file) : format;
  const bool named_as_table = extension == "csv" || extension == "tsv";
  const std::optional<TableHeader> header = find_table_header(text.head, columns);
  // In a text file, the word "question" on a line is a prompt like any other.
  if (header && (named_as_table || (header->line == 1 && header->width > 1)))
    return table_rows(std::move(text), *header);
  if (named_as_table && !trim(text.head).empty()) refuse_table(text);
  if (extension.ends_with("json") || extension == "jsonl") return json_rows(std::move(text), columns);
  return text_rows(std::move(text));
}

}  // namespace inferometer::workload
