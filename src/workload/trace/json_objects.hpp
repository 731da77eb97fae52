#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "workload/input/lines.hpp"

namespace inferometer::workload {

// Cuts JSON lines, or an array, into its objects. Titles above them, comments and code fences are passed
// over.
class JsonObjects {
 public:
  // `hint` says what the file should hold.
  JsonObjects(LineReader text, std::size_t max_object_bytes, std::string_view hint);

  // The next object's text, or null at the end. Throws Error if one is cut short or too large.
  std::string* next();

  std::uint64_t line() const { return start_line_; }  // Where that object starts.

 private:
  bool fill();
  char take();
  void take_plain_text();
  bool find_object();
  void skip_remark(char first);
  [[noreturn]] void refuse(std::string problem) const;

  LineReader text_;
  std::size_t max_object_bytes_;
  std::string hint_;
  std::string_view block_;
  std::string object_;
  char last_ = 0;
  bool in_array_ = false;
  std::uint64_t line_ = 1, start_line_ = 0;
};

}  // namespace inferometer::workload
