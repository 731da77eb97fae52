#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "sim/server/settings.hpp"

namespace inferometer::cli {

// The simulator's flags for when tokens come: delays or a profile, the queue, adapter slots and the KV cache.
// It must outlive `options.parse`.
class SimTimingFlags {
 public:
  explicit SimTimingFlags(Options& options);

  // After parsing. Sets `scheduler` and `max_model_len`. Throws Error.
  void apply(sim::Settings& settings) const;

 private:
  enum class Calculator : std::uint8_t { constant, per_token };

  void add_delays(Options& options);
  void add_delay(Options& options, const std::string& name, const std::string& help, Duration& target);
  void add_limits(Options& options);
  void add_cache(Options& options);
  void add_batching(Options& options);

  sim::Delays delays() const;
  sim::PromptDelay choose(const sim::PromptDelay& constant, const sim::PromptDelay& per_token,
                          const std::string& constant_flags, const std::string& per_token_flags) const;
  void override_batching(sim::Batching& batching) const;
  void override_limits(sim::SchedulerSettings& settings) const;

  std::optional<Calculator> calculator_;
  sim::PromptDelay first_token_, prefill_, transfer_, transfer_per_token_;
  sim::Delay inter_token_;
  std::optional<double> factor_under_load_;
  std::vector<std::string> delays_given_;  // The flags that are not at their defaults.

  // Zero where the flag is not given.
  std::int64_t slots_ = 0, context_ = 0, blocks_ = 0, block_size_ = 0, token_budget_ = 0, cpu_adapters_ = 0;
  std::int64_t queue_length_ = sim::SchedulerSettings{}.queue_length, adapter_slots_ = 1;
  std::optional<bool> keeps_prefixes_;
  bool bunches_tokens_ = true;
  std::optional<double> hit_threshold_, acceptance_;
  std::int64_t draft_tokens_ = -1;
  std::string hash_seed_, profile_;
};

}  // namespace inferometer::cli
