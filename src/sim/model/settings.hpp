#pragma once

#include <cstdint>
#include <optional>

#include "base/time.hpp"
#include "sim/model/entry_delay.hpp"
#include "sim/model/step_cost.hpp"

namespace inferometer::sim {

// A normal draw, kept within 70% of its mean.
struct Delay {
  Duration mean{}, std_dev{};

  bool operator==(const Delay&) const = default;
};

// A wait before the first token. Its spread does not grow with the prompt.
struct PromptDelay {
  Duration fixed{}, per_token{}, std_dev{};

  bool operator==(const PromptDelay&) const = default;
};

// llm-d-inference-sim's model, in which each request keeps its own time.
struct Delays {
  PromptDelay prefill;
  PromptDelay transfer;  // In place of `prefill`, for a prompt that another server has read.
  Delay inter_token;
  double factor_under_load = 1;  // With every slot taken.

  bool operator==(const Delays&) const = default;
};

// The model in which all requests share one loop of steps.
struct Batching {
  StepCost cost;
  EntryDelay entry;
  std::int64_t token_budget = 2048;  // Of a step.
  std::int64_t draft_tokens = 0;
  double acceptance = 0;   // Of a draft token whose predecessors were accepted.
  bool lookahead = false;  // Each step is planned when the one before it starts, as by vLLM on a GPU.
  std::optional<std::int64_t> prompts_a_step;  // The most sequences that one step starts.
  bool reserves_output =
      false;  // A sequence starts only with memory for all its reply, and is never preempted.
};

struct CacheSettings {
  std::int64_t blocks = 1024, block_size = 16;
  bool keeps_prefixes = false;  // Without `Batching`, there is no cache unless this is set.
  double hit_threshold = 0;     // For a request that names none.
  std::uint64_t hash_seed = 0;

  std::int64_t blocks_for(std::int64_t tokens) const { return (tokens + block_size - 1) / block_size; }
};

struct SchedulerSettings {
  std::int64_t slots = 1024, queue_length = 100'000;
  std::int64_t adapter_slots = 1;
  CacheSettings cache;
  Delays delays;
  bool bunches_tokens = false;       // With `delays`: see Scheduler::next_waking.
  std::optional<Batching> batching;  // In place of `delays`.
};

}  // namespace inferometer::sim
