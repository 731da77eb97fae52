#pragma once

#include <memory>

#include "prompts/ticket.hpp"
#include "schedule/stripe.hpp"
#include "sessions/planned.hpp"

namespace inferometer::workload {

// Each goes through the whole stage, and hands out only what the stripe owns.
std::unique_ptr<Sequencer> striped(std::unique_ptr<Sequencer> whole, const schedule::Stripe& stripe);
std::unique_ptr<SessionSequencer> striped(std::unique_ptr<SessionSequencer> whole,
                                          const schedule::Stripe& stripe);

}  // namespace inferometer::workload
