#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/plan/sessions.hpp"
#include "sessions/replay/outline.hpp"
#include "sessions/replay/weka_trace.hpp"

// A Weka trace has no text. Its calls become chats in which equal hashes give equal messages.
namespace inferometer::workload {

struct BlockMessage {
  std::string_view role;
  std::vector<std::uint64_t> hashes;
  std::int64_t filler = 0;  // Tokens after the blocks that are this message's alone.
  std::uint32_t filler_key = 0;

  auto operator<=>(const BlockMessage&) const = default;
};

struct WekaSession {
  struct Call {
    std::string model;
    std::int64_t output = 0;
    Duration think_time{};
  };

  SessionOutline outline;
  std::vector<Call> calls;
  std::vector<BlockMessage> messages;
};

WekaSession plan_weka_session(const WekaTrace& trace, const RecordedSessionsPlan& plan);

}  // namespace inferometer::workload
