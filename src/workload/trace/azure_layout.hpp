#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "workload/input/csv.hpp"
#include "workload/trace/rows.hpp"

namespace inferometer::workload {

constexpr std::array<std::string_view, 3> azure_column_names{"TIMESTAMP", "ContextTokens", "GeneratedTokens"};

// Where a file has each of `azure_column_names`.
using AzureColumns = std::array<std::size_t, 3>;

struct AzureLayout {
  char separator = ',';
  AzureColumns columns{0, 1, 2};
  std::size_t width = 0;            // No row may have more cells.
  std::uint64_t lines_to_skip = 0;  // Titles and the header.
};

// The columns, if `row` is a header with all of them.
std::optional<AzureColumns> azure_header(const CsvRow& row);

// From the start of a file for which `looks_like_azure` holds. Throws Error if the columns are in doubt.
AzureLayout find_azure_layout(std::string_view head, const std::string& file, Findings& findings);

}  // namespace inferometer::workload
