#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/record.hpp"
#include "model/session.hpp"

namespace inferometer {

// How a session ended. It follows the records of all its requests, which hold the times and token counts.
struct SessionRecord {
  StageId stage;
  std::uint64_t number = 0;  // As in TurnInfo::session.
  std::string id;
  std::string source;  // Such as the trace file; empty for a generated session.

  // A success completed every turn. A cancelled one had no failure, but was cut off or never started.
  Outcome outcome = Outcome::success;
  bool started = true;      // False if its stage ended first, or its graph could not be built.
  Duration start{}, end{};  // From the run's anchor, with waits. Equal if it never started.

  std::vector<TurnState> turns;  // Every planned one.
  // The event ids of turns whose live reply gave way to the recorded one, as its tool calls were unfit.
  std::vector<std::string> recorded_substitutions;
  // The event ids of the planned turns whose replies a person reads. Absent in logs that did not say.
  std::optional<std::vector<std::string>> turns_for_user;
  std::uint32_t structured_turns = 0;  // Planned turns whose replies are JSON for a program.
  std::optional<RequestError> error;   // The first. Present for a failure, and only then.

  bool operator==(const SessionRecord&) const = default;
};

}  // namespace inferometer
