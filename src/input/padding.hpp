#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/error.hpp"

namespace inferometer::workload {

// Bounds what a reader passes over between rows: blank lines, empty cells and comments. A small compressed
// file can hold gigabytes of them. A spreadsheet's million empty rows are within the limit.
class Padding {
 public:
  void add_row() { room_ += room_a_row; }

  void add(std::size_t bytes, const std::string& file, std::uint64_t line) {
    room_ -= static_cast<std::int64_t>(bytes);
    if (room_ >= 0) return;
    throw Error{Diagnostic{file, line, "over 32 MiB of blank lines or comments come before this line",
                           "check that this is the file you meant"}};
  }

 private:
  static constexpr std::int64_t room_a_row = 1024;

  std::int64_t room_ = std::int64_t{32} << 20U;
};

}  // namespace inferometer::workload
