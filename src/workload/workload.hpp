#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "expr/chat_template.hpp"
#include "inferometer/tokenizer.hpp"
#include "model/plan.hpp"
#include "model/request.hpp"
#include "prompts/outline.hpp"
#include "prompts/ticket.hpp"
#include "sessions/planned.hpp"

namespace inferometer::workload {

class Sessions;
class Transcript;

// The requests of a run, as a function of its plan alone.
class Workload {
 public:
  // Makes every check that can fail, so that an Error comes before the first request.
  Workload(const Plan& plan, const Tokenizer& tokenizer,
           const std::optional<expr::ChatTemplate>& chat_template);
  Workload(Workload&&) noexcept;
  Workload& operator=(Workload&&) noexcept;
  ~Workload();

  // One line for people, such as "random prompts of 512 tokens, 128 out".
  std::string describe() const;

  // Whether no two prompts start alike by design, so that a server's prefix cache should not hit.
  bool is_meant_cold() const;

  // In the order they run.
  std::vector<StageId> stages() const;
  // Without skipped requests. Absent where only a duration limits them.
  std::optional<std::uint64_t> request_count(StageId id) const;
  // Those that this shard sends, if they are known, or about so many if some are skipped.
  std::optional<std::uint64_t> own_request_count(StageId id) const;
  // The time over which requests start; for random gaps, its mean. Absent in a closed loop with no duration.
  std::optional<Duration> length(StageId id) const;

  enum class Scope : std::uint8_t { own_shard, all_shards };

  // `sent` has how many requests each earlier stage came to, so that a dataset goes on from there after a
  // stage that only a duration limits. One thread at a time may call it.
  std::unique_ptr<Sequencer> start_stage(StageId id, std::span<const std::uint64_t> sent = {},
                                         Scope scope = Scope::own_shard) const;

  // Pure; any number of threads may call it at once.
  Request build(const Ticket& ticket) const;
  Outline outline(const Ticket& ticket) const;  // In its place, for a prediction.

  // Null unless requests are the turns of sessions. Then the methods below take the place of those above,
  // and `used` counts sessions.
  const Sessions* sessions() const;
  SessionLimits session_limits(StageId id) const;
  std::unique_ptr<SessionSequencer> start_sessions(StageId id, std::span<const std::uint64_t> used,
                                                   Scope scope = Scope::own_shard) const;
  Request build(Transcript& transcript, std::uint32_t turn) const;
  Outline outline(Transcript& transcript, std::uint32_t turn) const;

 private:
  struct State;
  std::unique_ptr<const State> state_;
};

}  // namespace inferometer::workload
