#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/plan.hpp"
#include "core/request.hpp"
#include "expr/chat_template.hpp"
#include "inferometer/tokenizer.hpp"
#include "workload/ticket.hpp"

namespace inferometer::workload {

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

  // Without skipped requests. Absent in a closed loop that only a duration limits.
  std::optional<std::uint64_t> request_count(std::uint32_t stage) const;
  // The time over which requests start; for random gaps, its mean. Absent in a closed loop with no duration.
  std::optional<Duration> length(std::uint32_t stage) const;

  std::unique_ptr<Sequencer> start_stage(std::uint32_t stage) const;

  // Pure; any number of threads may call it at once.
  Request build(const Ticket& ticket) const;

 private:
  struct Parts;
  std::unique_ptr<const Parts> parts_;
};

}  // namespace inferometer::workload
