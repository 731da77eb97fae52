#pragma once

#include <cstdint>
#include <optional>

#include "base/distribution.hpp"
#include "sessions/graph.hpp"

// Conversations: sessions in which each turn follows the last, and sends all that was said before.
namespace inferometer::workload {

constexpr std::int64_t max_conversation_turns = 100'000;

// Adds a turn that has `own` new messages. After the first turn, its content starts with the recorded reply.
void add_next_turn(SessionGraph& graph, std::uint32_t own, Duration wait);

// Zero without a distribution.
Duration think_time(const std::optional<Distribution>& microseconds, Rng rng);

}  // namespace inferometer::workload
