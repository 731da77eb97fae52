#pragma once

#include <cstdint>
#include <functional>

#include "model/plan.hpp"
#include "prompts/ticket.hpp"

namespace inferometer::workload {

// Gives the lengths of a stage's requests, one after another.
std::function<Lengths()> draw_lengths(const Plan& plan, std::uint32_t stage, const Distribution& input,
                                      const Distribution& output);

}  // namespace inferometer::workload
