#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/time.hpp"

namespace inferometer {

// A recorded attribute that reports can group turns by.
struct TurnLabel {
  std::string name, value;

  bool operator==(const TurnLabel&) const = default;
};

// What stood in a turn's history for the replies before it.
struct HistoryUse {
  std::uint32_t live_replies = 0;
  std::uint32_t recorded_replies = 0;  // Where a live one was wanted, but was empty or unfit.
  std::uint32_t dropped_messages = 0;  // To stay within the context length, by this turn and earlier ones.
  bool cut = false;                    // Dropping was not enough, so text was cut too.

  bool operator==(const HistoryUse&) const = default;
};

struct Rubric;

// A request's place in its session.
struct TurnInfo {
  std::uint64_t session = 0;  // No other session of the stage has this number.
  std::string session_id;
  std::uint32_t turn = 0;  // From 0, in the session's order.
  std::string event_id;    // The source's name for the turn; empty if it has none.
  Duration wait{};         // The think or tool time before it, which ends by the request's `due`.
  std::vector<TurnLabel> labels;
  HistoryUse history;
  bool is_for_user = false;  // A person reads its reply, and not a tool or a program.
  // What its reply is graded by. Null if the session is not graded.
  std::shared_ptr<const Rubric> rubric;

  bool operator==(const TurnInfo&) const = default;
};

// A `cancelled` turn was cut off in flight. A `skipped` one was never sent, and has no record of its own.
// Nor has a `failed` one that could not be built.
enum class TurnState : std::uint8_t { completed, failed, cancelled, skipped };
constexpr auto names_of(TurnState /*tag*/) {
  return name_list("completed", "failed", "cancelled", "skipped");
}

}  // namespace inferometer
