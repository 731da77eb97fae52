#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sessions/planned.hpp"
#include "sessions/source.hpp"
#include "sessions/transcript.hpp"
#include "traces/stages.hpp"

namespace inferometer::workload {

// Deals a source's sessions out to the stages of a load.
class Sessions {
 public:
  Sessions(Plan plan, const Tokenizer& tokenizer, const std::optional<expr::ChatTemplate>& chat_template);
  Sessions(const Sessions&) = delete;
  Sessions& operator=(const Sessions&) = delete;

  std::string describe() const;
  const TurnStyle& style() const { return style_; }
  SessionLimits limits(StageId id, const Stage& stage) const;
  // Absent where requests or time limit the stage.
  std::optional<std::uint64_t> count(StageId id) const;
  // `used` is how many sessions each earlier stage came to. `stage` must outlive the result.
  std::unique_ptr<SessionSequencer> start(StageId id, const Stage& stage,
                                          std::span<const std::uint64_t> used) const;

 private:
  void count_sessions();

  const Plan plan_;
  TurnStyle style_;
  std::unique_ptr<const SessionSource> source_;
  std::vector<std::optional<std::uint64_t>> counts_;
};

}  // namespace inferometer::workload
