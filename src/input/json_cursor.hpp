#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "input/bytes.hpp"

// Finds where JSON values end and leaves the parsing for later, since a parser wants a whole document at
// once.
namespace inferometer::input {

struct JsonExtent {
  std::size_t size = std::string_view::npos;  // That if the text ends first.
  bool is_closed = false;                     // By its quote or bracket.
  std::vector<std::size_t> loose_commas;      // Those before a closing brace.
};

// Of the value that `text` starts with. One that was cut short ends with its line, so that it does not take
// the next rows with it. Anything but an object, a list or a string goes on to one of `stops`.
JsonExtent json_extent(std::string_view text, std::string_view stops = {});

std::string_view without_space(std::string_view text);  // At its front.

// Walks a file of JSON values in bounded memory. What it returns is valid until it next reads.
class JsonCursor {
 public:
  // `hint` goes with the Error at a value that is over the limit.
  JsonCursor(OpenText text, std::size_t max_value_bytes, std::string hint);

  // Passes space, commas, comments, code fences, and the marks that joining files leaves. False at the end.
  bool skip_to_value();

  char front() const { return buffer_[taken_]; }
  std::string_view peek(std::size_t size);  // Fewer bytes only at the end.
  // Reads on until the next value is at hand, or the file ends.
  JsonExtent measure(std::string_view stops = {});
  std::string_view take(std::size_t size);
  std::string_view take_value(std::string_view stops) { return take(measure(stops).size); }

  std::uint64_t line() const { return line_; }
  const std::string& file() const { return file_; }
  const std::string& hint() const { return hint_; }

 private:
  std::string_view rest() const { return std::string_view{buffer_}.substr(taken_); }
  void check_size(std::size_t size) const;

  std::string buffer_;
  std::unique_ptr<ByteSource> source_;
  std::string file_;
  std::size_t max_value_bytes_;
  std::string hint_;
  std::size_t taken_ = 0;
  std::uint64_t line_ = 1;
  bool ended_ = false, after_cr_ = false;
  Padding padding_;
};

}  // namespace inferometer::input
