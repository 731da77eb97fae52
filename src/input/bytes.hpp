#pragma once

#include <cstddef>
#include <memory>
#include <string>

// Input is read through layers, each in bounded memory: bytes, UTF-8 text, lines, CSV rows or JSON values.
namespace inferometer::workload {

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
// `file` if it is not text.
std::unique_ptr<ByteSource> decode_text(std::unique_ptr<ByteSource> bytes, const std::string& file);

}  // namespace inferometer::workload
