#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/distribution.hpp"
#include "base/names.hpp"

namespace inferometer {

// A kind of work, which sets the sizes of an agent's tools, calls and results.
enum class Theme : std::uint8_t { generic, db2_latency_incident, research_rag, code_change_task };
constexpr auto names_of(Theme /*tag*/) {
  return name_list("generic", "db2_latency_incident", "research_rag", "code_change_task");
}

// For `synthetic_agentic`. Its seed is that of the ConversationPlan.
struct AgentsPlan {
  struct Compaction {
    Distribution trigger, target;
  };

  std::uint64_t sessions = 0;
  std::array<double, names_of(Theme{}).size()> theme_weights{};
  std::int64_t system_length = 0;
  Distribution input_length, output_length;
  Distribution rounds, tool_steps, parallel_calls, tools, sub_agents;
  double fanout_probability = 0;
  std::int64_t max_depth = 0, max_calls = 0;
  Distribution tool_time_us, think_time_us;
  std::optional<Compaction> compaction;
};

}  // namespace inferometer
