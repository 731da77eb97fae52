#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "model/plan/trace.hpp"
#include "traces/rows.hpp"

namespace inferometer::workload {

// Works out how many tokens a hash id stands for: each row has an id for every block that it starts.
class BlockSize {
 public:
  explicit BlockSize(const TracePlan& plan) : plan_{plan} {}

  // Throws Error at a row that does not fit the plan's size, or any size that fits the rows before it.
  void include(const TraceRow& row);
  // Absent if no row had ids. Throws Error if the rows leave it in doubt.
  std::optional<std::int64_t> result() const;

 private:
  const TracePlan& plan_;
  bool has_ids_ = false;
  std::int64_t least_ = 1, most_ = std::numeric_limits<std::int64_t>::max();
};

}  // namespace inferometer::workload
