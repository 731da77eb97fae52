#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "model/plan/sessions.hpp"
#include "sessions/replay/outline.hpp"

namespace inferometer::workload {

struct WekaRequest {
  Duration start{}, duration{}, think_time{};
  std::string model;
  std::int64_t input = 0, output = 0;
  std::vector<std::uint64_t> hashes;
};

// Requests that continue one another: the main agent's, or those of a subagent that do not overlap.
struct WekaStream {
  std::string name;
  std::int64_t system_tokens = 0;  // With the tools'.
  std::vector<WekaRequest> requests;
};

struct WekaTrace {
  std::string id;
  std::int64_t block_size = 0;
  std::vector<WekaStream> streams;
};

// Throws BadRow.
WekaTrace read_weka_trace(std::string_view json, std::int64_t default_block_size);

// What a filter sees of a trace that has been read: its own members, and the sums over its requests.
std::string weka_record(std::string_view json, const WekaTrace& trace, bool with_requests);

// A Weka trace has no text. Its calls become chats in which equal hashes give equal messages.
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
