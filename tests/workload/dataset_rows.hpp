#pragma once

#include <string>
#include <utility>
#include <vector>

#include "datasets/raw_rows.hpp"
#include "workload/memory_bytes.hpp"

namespace inferometer::workload {

inline std::vector<RawRow> raw_rows_in(std::string_view bytes, const std::string& file,
                                       std::size_t piece = 7) {
  const auto rows = read_raw_rows(std::make_unique<MemoryBytes>(bytes, piece), file, {});
  std::vector<RawRow> all;
  while (auto row = rows->next()) all.push_back(std::move(*row));
  return all;
}

}  // namespace inferometer::workload
