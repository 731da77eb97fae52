#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/time.hpp"
#include "prompts/stream.hpp"
#include "schedule/stripe.hpp"
#include "sessions/graph.hpp"

namespace inferometer::workload {

// All that the seed decides about a session. Times count from the stage's start.
struct PlannedSession {
  StageId stage;
  std::uint64_t number = 0;
  std::shared_ptr<const SessionGraph> graph;      // Cut to the turns that the stage has room for.
  std::uint64_t first_index = 0, index_step = 1;  // Of its requests.
  Duration arrives{};                             // If no session before it had to wait for a place.
  std::vector<Duration> not_before;               // For each turn of an open loop; else empty.

  RequestId id_of(std::uint32_t turn) const {
    return {stage.phase, stage.stage, first_index + turn * index_step};
  }
};

// What holds a stage's sessions and turns back, besides their own waits.
struct SessionLimits {
  std::optional<std::int64_t> places;     // Sessions open at once.
  std::optional<std::int64_t> in_flight;  // Requests.
  bool in_flight_is_cap = false;          // The user's cap, and not a closed loop's level.
  Duration ramp_up{};
  std::optional<Duration> admits_until, sends_until;
  bool accounts_for_all = false;  // Sessions that the stage did not come to are reported too.
  schedule::Stripe stripe;        // This shard's part of the sessions, and of the places and requests above.
  std::optional<std::uint64_t> stops_after;  // Nothing more is sent once so many sessions have ended.
};

// One stage's sessions, in order. It may read files, and throw Error.
using SessionSequencer = Stream<PlannedSession>;

}  // namespace inferometer::workload
