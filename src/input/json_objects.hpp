#pragma once

#include <cstdint>
#include <string>

#include "input/json_cursor.hpp"

namespace inferometer::workload {

// Cuts JSON lines, or an array, into its objects. Titles above them, comments and code fences are passed
// over.
class JsonObjects {
 public:
  // `hint` says what the file should hold.
  JsonObjects(OpenText text, std::size_t max_object_bytes, std::string hint);

  // The next object's text, or null at the end. Throws Error if one is cut short or too large.
  std::string* next();

  std::uint64_t line() const { return start_line_; }  // Where that object starts.

 private:
  bool find_object();
  void skip_title();
  [[noreturn]] void refuse(std::string problem) const;

  JsonCursor cursor_;
  std::string object_;
  bool in_array_ = false;
  std::uint64_t start_line_ = 0;
};

}  // namespace inferometer::workload
