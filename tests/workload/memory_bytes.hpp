#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

#include "traces/rows.hpp"

namespace inferometer::workload {

// Gives at most `piece` bytes a read, as a pipe may.
class MemoryBytes final : public input::ByteSource {
 public:
  MemoryBytes(std::string_view bytes, std::size_t piece) : bytes_{bytes}, piece_{piece} {}

  std::size_t read(char* into, std::size_t size) override {
    const std::size_t count = bytes_.copy(into, std::min(size, piece_));
    bytes_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view bytes_;
  std::size_t piece_;
};

inline std::vector<TraceRow> rows_in(std::string_view bytes, std::size_t reach = 100, TracePlan plan = {}) {
  plan.file = "t.csv";
  Findings findings;
  const auto rows = in_time_order(read_trace(std::make_unique<MemoryBytes>(bytes, 7), plan, findings), reach,
                                  "t.csv", findings);
  std::vector<TraceRow> all;
  while (const auto row = rows->next()) all.push_back(*row);
  return all;
}

}  // namespace inferometer::workload
