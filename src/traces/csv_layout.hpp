#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "input/csv.hpp"
#include "traces/columns.hpp"
#include "traces/rows.hpp"

namespace inferometer::workload {

struct CsvLayout {
  Header header;
  std::vector<std::string> names;  // Of all columns. Empty if they are known by their places.
  char separator = ',';
  char decimal_mark = '.';          // Of the times; 0 if they do not show it.
  std::size_t width = 0;            // No row may have more cells.
  std::uint64_t lines_to_skip = 0;  // Titles and the header.
};

// From the start of a file. Throws Error if it is no trace, or the columns are in doubt.
CsvLayout find_csv_layout(std::string_view head, const TracePlan& plan, Findings& findings);

}  // namespace inferometer::workload
