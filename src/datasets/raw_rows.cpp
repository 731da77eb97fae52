#include "datasets/raw_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "input/files.hpp"
#include "input/table.hpp"

namespace inferometer::workload {
namespace {

[[noreturn]] void refuse_table(const input::OpenText& text) {
  std::string_view lines = trim(text.head);
  throw Error{Diagnostic{
      .file = text.file,
      .problem = fmt::format("no column holds the prompts; the first line is: {}",
                             excerpt(input::take_line(lines), 200)),
      .hint =
          "name it with --data.columns.prompt NAME; a file with no header needs one, or the ending .txt"}};
}

// The lines of such a file are not prompts.
void refuse_markup(const input::OpenText& text, const std::string& extension) {
  constexpr auto extensions = name_list("toml", "ini", "xml", "html", "htm", "rtf", "pdf", "tex", "sql", "py",
                                        "js", "json5", "jsonc");
  constexpr auto starts =
      name_list("<?xml", "<!doctype", "<html", "{\\rtf", "%pdf-", "version https://git-lfs");
  const std::string start = lower_case(trim(text.head).substr(0, 32));
  const auto starts_it = [&](std::string_view mark) { return start.starts_with(mark); };
  if (std::ranges::count(extensions, extension) == 0 && std::ranges::none_of(starts, starts_it)) return;
  std::string_view lines = trim(text.head);
  throw Error{Diagnostic{
      .file = text.file,
      .problem = fmt::format("this format cannot be read; its first line is: {}",
                             excerpt(input::take_line(lines), 80)),
      .hint =
          "a dataset is JSON, JSON lines, YAML, CSV, Parquet, or a .txt file with a prompt on each line"}};
}

}  // namespace

RawRows read_raw_rows(std::unique_ptr<input::ByteSource> bytes, const std::string& file,
                      const DataColumnNames& columns, const std::string& format) {
  input::OpenText text = input::open_text(std::move(bytes), file);
  if (text.head.find('\0') != npos) {
    throw Error{Diagnostic{.file = file,
                           .problem = "this file is not text",
                           .hint = "a dataset is JSON, JSON lines, YAML, CSV, text or Parquet"}};
  }
  if (input::looks_like_json(text.head, true)) return json_rows(std::move(text), columns);

  const std::string extension = format.empty() ? input::data_extension(file) : format;
  if (extension == "yaml" || extension == "yml" || looks_like_yaml(text.head, columns))
    return yaml_rows(std::move(text), columns);
  const bool named_as_table = extension == "csv" || extension == "tsv";
  const std::optional<TableHeader> header = find_table_header(text.head, columns);
  // In a text file, the word "question" on a line is a prompt like any other.
  if (header && (named_as_table || (header->line == 1 && header->width > 1)))
    return table_rows(std::move(text), *header);
  if (named_as_table && !trim(text.head).empty()) refuse_table(text);
  if (extension.ends_with("json") || extension == "jsonl") return json_rows(std::move(text), columns);
  refuse_markup(text, extension);
  return text_rows(std::move(text));
}

}  // namespace inferometer::workload
