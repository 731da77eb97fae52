#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "prompts/source.hpp"
#include "sessions/graph.hpp"

namespace inferometer::workload {

struct SessionKey {
  std::uint32_t stage = 0;
  std::uint64_t in_stage = 0;
  std::uint64_t position = 0;  // Among the sessions of all stages. The warm-up borrows the first.
  std::optional<std::uint64_t> most_turns;  // Later ones would not be sent.
};

// A data type whose requests are the turns of sessions. Its maker does every check that can fail.
class SessionSource {
 public:
  virtual ~SessionSource() = default;

  // How many sessions there are, for the stages to share. Absent if they never run out.
  virtual std::optional<std::uint64_t> size() const = 0;
  // How many conversations take turns under a load of requests, and make a stage that names no number.
  virtual std::optional<std::uint64_t> users() const { return std::nullopt; }
  // Called by one thread at a time, ahead of the session's start. The graph must not outlive the source.
  // An Error ends the run; see SessionGraph::fault for one that should not.
  virtual SessionGraph make(const SessionKey& key) const = 0;
  // For people, such as "120 sessions of traces/".
  virtual std::string describe() const = 0;
};

}  // namespace inferometer::workload
