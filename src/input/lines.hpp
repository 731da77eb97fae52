#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "input/bytes.hpp"

namespace inferometer::input {

// Removes the first line from `text` and returns it, without its LF, CRLF or CR.
std::string_view take_line(std::string_view& text);

class LineReader {
 public:
  LineReader(OpenText text, std::size_t max_line_bytes);

  // Valid until the next call. Throws Error at a line that is over the limit.
  std::optional<std::string_view> next();
  // Without the byte-order marks of joined files, the code fence of a pasted one, or DOS's final Ctrl-Z.
  std::optional<std::string_view> next_prose();

  std::string_view line_end() const { return line_end_; }  // The LF, CRLF or CR after the last line.
  std::uint64_t line() const { return line_; }             // Of what `next` last returned, from 1.
  const std::string& file() const { return file_; }
  std::size_t max_line_bytes() const { return max_line_bytes_; }

 private:
  std::unique_ptr<ByteSource> text_;
  std::string file_;
  std::size_t max_line_bytes_;
  std::string buffer_;
  std::string_view line_end_;
  std::size_t taken_ = 0;
  bool ended_ = false;
  std::uint64_t line_ = 0;
};

}  // namespace inferometer::input
