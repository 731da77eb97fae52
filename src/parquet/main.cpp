// Prints a Parquet file or an Arrow stream as JSON lines. inferometer gives it the file on standard input: as
// "-" if it is whole, and as "--growing-to=SIZE" while it downloads, with the file's end on descriptor 3.

#include <arrow/array/array_nested.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <string>

#include "base/file.hpp"
#include "growing_file.hpp"
#include "json_rows.hpp"

namespace inferometer::parquet_rows {
namespace {

constexpr std::int64_t batch_bytes = std::int64_t{1} << 20U;
// Low, as a row group's size says little of long values that a dictionary repeats.
constexpr std::int64_t max_batch_rows = 64;
constexpr std::size_t write_bytes = std::size_t{64} << 10U;

std::shared_ptr<arrow::io::RandomAccessFile> open_input(const std::string& argument) {
  constexpr std::string_view growing = "--growing-to=";
  if (argument.starts_with(growing))
    return growing_file(STDIN_FILENO, std::stoll(argument.substr(growing.size())), 3);
  PARQUET_ASSIGN_OR_THROW(auto file, argument == "-" ? arrow::io::ReadableFile::Open(STDIN_FILENO)
                                                     : arrow::io::ReadableFile::Open(argument));
  return file;
}

// By default, Arrow would hold a whole row group, which is often the whole file.
std::unique_ptr<parquet::arrow::FileReader> open_reader(
    const std::shared_ptr<arrow::io::RandomAccessFile>& input) {
  parquet::ReaderProperties pages{arrow::system_memory_pool()};
  pages.enable_buffered_stream();
  pages.set_buffer_size(std::int64_t{64} << 10U);
  pages.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties columns{/*use_threads=*/false};
  columns.set_pre_buffer(false);
  parquet::arrow::FileReaderBuilder builder;
  PARQUET_THROW_NOT_OK(builder.Open(input, pages));
  PARQUET_ASSIGN_OR_THROW(auto reader,
                          builder.memory_pool(arrow::system_memory_pool())->properties(columns)->Build());
  return reader;
}

void print_batch(const arrow::RecordBatch& batch) {
  PARQUET_THROW_NOT_OK(batch.Validate());
  PARQUET_ASSIGN_OR_THROW(const auto rows, batch.ToStructArray());
  std::string lines;
  for (std::int64_t row = 0; row < rows->length(); ++row) {
    append_value(lines, *rows, row);
    lines += '\n';
    if (lines.size() < write_bytes) continue;
    print(lines);
    lines.clear();
  }
  print(lines);
}

void print_rows(parquet::arrow::FileReader& reader) {
  for (int group = 0; group < reader.num_row_groups(); ++group) {
    const auto facts = reader.parquet_reader()->metadata()->RowGroup(group);
    const std::int64_t row_bytes = facts->total_byte_size() / std::max<std::int64_t>(1, facts->num_rows());
    reader.set_batch_size(
        std::clamp<std::int64_t>(batch_bytes / std::max<std::int64_t>(1, row_bytes), 1, max_batch_rows));
    PARQUET_ASSIGN_OR_THROW(const auto batches, reader.GetRecordBatchReader({group}));
    while (true) {
      PARQUET_ASSIGN_OR_THROW(const auto batch, batches->Next());
      if (!batch) break;
      print_batch(*batch);
    }
  }
}

// As Hugging Face's `save_to_disk` writes them.
bool is_arrow_stream(arrow::io::RandomAccessFile& input) {
  std::uint32_t mark = 0;
  return input.ReadAt(0, sizeof mark, &mark).ok() && mark == 0xFFFFFFFF;
}

void print_stream(const std::shared_ptr<arrow::io::RandomAccessFile>& input) {
  PARQUET_THROW_NOT_OK(input->Seek(0));
  PARQUET_ASSIGN_OR_THROW(const auto batches, arrow::ipc::RecordBatchStreamReader::Open(input));
  while (true) {
    PARQUET_ASSIGN_OR_THROW(const auto batch, batches->Next());
    if (!batch) break;
    PARQUET_THROW_NOT_OK(batch->ValidateFull());  // Its offsets come straight from the file.
    print_batch(*batch);
  }
}

}  // namespace
}  // namespace inferometer::parquet_rows

int main(int count, char** values) try {
  using namespace inferometer::parquet_rows;
  const std::string argument = count == 2 ? values[1] : "--help";
  if (argument == "--help" || argument == "-h") {
    std::cerr << "usage: inferometer-parquet FILE\nPrints a Parquet file as JSON lines.\n";
    return count == 2 ? 0 : 2;
  }
  const auto input = open_input(argument);
  if (!argument.starts_with("--") && is_arrow_stream(*input)) {
    print_stream(input);
  } else {
    print_rows(*open_reader(input));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
