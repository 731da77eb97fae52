#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/time.hpp"
#include "model/request.hpp"
#include "prompts/passes.hpp"
#include "prompts/stream.hpp"

namespace inferometer::workload {

// In tokens. A completion's `input` includes special tokens; a chat's is the message text alone.
struct Lengths {
  std::int64_t input = 0, output = 0;

  bool operator==(const Lengths&) const = default;
};

// What a data type read for a request, such as a dataset's row. Only that data type looks inside.
struct Payload {
  virtual ~Payload() = default;
};

// All that is decided about a request in order. The slow part, its text, follows from this on any thread.
struct Ticket {
  RequestId id;
  std::optional<Duration> due;  // From the stage's start. Absent in a closed loop.
  std::uint64_t number = 0;     // No other measured request has it. A warm-up request borrows one.
  Lengths lengths;
  std::shared_ptr<const Payload> payload;
  SkippedRows skipped_rows;
  std::size_t part = 0;              // Which workload of a mix.
  std::optional<std::uint64_t> row;  // Of a dataset, from 0.
  Pass pass;
};

// One stage's tickets. It must not outlive its Workload.
//
// Due times never decrease. Indices rise, with a gap where a row of a replay was left out. It never ends in a
// closed loop that only a duration limits. It may read a file, so it is not for I/O threads, and throws Error
// if that file has changed since it was checked.
using Sequencer = Stream<Ticket>;

}  // namespace inferometer::workload
