#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/error.hpp"

// Input is read through layers, each in bounded memory: bytes, UTF-8 text, lines, CSV rows or JSON values.
namespace inferometer::input {

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Reads up to `size` bytes, which must not be 0. Returns 0 only at the end.
  virtual std::size_t read(char* into, std::size_t size) = 0;
};

// A file's text, of which `head` has been read.
struct OpenText {
  std::string head;
  std::unique_ptr<ByteSource> rest;
  std::string file;
};

// The content of a name from list_data_files: gzip and zstd are undone, and Parquet comes as JSON lines.
std::unique_ptr<ByteSource> open_bytes(const std::string& path);

// Appends to `buffer` until it holds `size` bytes. False if the source ended first.
bool fill_to(std::size_t size, std::string& buffer, ByteSource& source);

// Text in UTF-8 or UTF-16, with a byte-order mark or not, as UTF-8 without one. Throws an Error that names
// `file` if it is not text. The head has the first 64 KiB, to tell a format by.
OpenText open_text(std::unique_ptr<ByteSource> bytes, const std::string& file);

// All of a file's text. Absent if there is more than `max_bytes`.
std::optional<std::string> read_text(const std::string& path, std::size_t max_bytes);

// Bounds what a reader passes over between rows: blank lines, empty cells and comments. A small compressed
// file can hold gigabytes of them. A spreadsheet's million empty rows are within the limit.
class Padding {
 public:
  static constexpr std::size_t room_a_row = 1024;

  void add_row() { room_ += std::int64_t{room_a_row}; }

  void add(std::size_t bytes, const std::string& file, std::uint64_t line) {
    room_ -= static_cast<std::int64_t>(bytes);
    if (room_ >= 0) return;
    throw Error{Diagnostic{file, line, "over 32 MiB of blank lines or comments come before this line",
                           "check that this is the file you meant"}};
  }

 private:
  std::int64_t room_ = std::int64_t{32} << 20U;
};

}  // namespace inferometer::input
