#pragma once

#include <memory>
#include <vector>

#include "prompts/ticket.hpp"
#include "traces/stages.hpp"
#include "workload/part.hpp"
#include "workload/shares.hpp"

namespace inferometer::workload {

// All that it refers to must outlive the sequencer.
struct SequencerInputs {
  RequestId first;
  const Stage& stage;
  Seed arrival_seed;
  const Trace* times;  // Or null.
  const Shares& mix;
  std::vector<std::shared_ptr<Part::Reader>> readers;  // One for each choice of `mix`.
};

std::unique_ptr<Sequencer> make_sequencer(SequencerInputs inputs);

}  // namespace inferometer::workload
