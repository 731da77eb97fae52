#pragma once

#include <cstdint>
#include <vector>

#include "datasets/dataset.hpp"
#include "input/spool.hpp"
#include "traces/trace.hpp"

namespace inferometer::workload {

// The rows of a log that is both the dataset and the trace: those in the trace's window, in its order.
class TimedRows {
 public:
  // Reads them all. Throws Error at a time that has no row.
  TimedRows(const Dataset& dataset, const Trace& trace);

  // It must not outlive this.
  RawRows start_pass() const;

 private:
  struct Kept {
    std::uint64_t line = 0, number = 0;
    input::Spool::Place place;
    bool is_problem = false;  // The spool has that in place of the row.
  };

  input::Spool spool_;
  std::vector<Kept> rows_;
};

}  // namespace inferometer::workload
