#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "input/bytes.hpp"

namespace inferometer::workload {

// Removes the first line from `text` and returns it, without its LF, CRLF or CR.
std::string_view take_line(std::string_view& text);

class LineReader {
 public:
  LineReader(std::unique_ptr<ByteSource> text, std::string file, std::size_t max_line_bytes);
  LineReader(OpenText text, std::size_t max_line_bytes);

  // The next 64 KiB or so, to tell a format by. It takes nothing, and is valid until `next`.
  std::string_view peek();
  // Valid until the next call. Throws Error at a line that is over the limit.
  std::optional<std::string_view> next();

  // What is left, for a reader that does not go by lines.
  OpenText release() &&;

  std::string_view line_end() const { return line_end_; }  // The LF, CRLF or CR after the last line.
  std::uint64_t line() const { return line_; }             // Of what `next` last returned, from 1.
  const std::string& file() const { return file_; }
  std::size_t max_line_bytes() const { return max_line_bytes_; }

 private:
  void read_block();

  std::unique_ptr<ByteSource> text_;
  std::string file_;
  std::size_t max_line_bytes_;
  std::string buffer_;
  std::string_view line_end_;
  std::size_t taken_ = 0;
  bool ended_ = false;
  std::uint64_t line_ = 0;
};

}  // namespace inferometer::workload
