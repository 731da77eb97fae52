#pragma once

#include <span>

#include "report/run_output.hpp"
#include "shards/part.hpp"

namespace inferometer::shards {

struct Merged {
  report::RunOutcome outcome;
  bool failed_gate = false;  // A shard is missing, or a stage was stopped.
};

// Makes `out` the run that one process would have left, and presents it. `parts` are of one run, at
// least one, and each of another rank. Throws if `out` cannot be used.
Merged merge(std::span<const Part> parts, const report::RunFolder& out, const report::Presenter& present);

}  // namespace inferometer::shards
