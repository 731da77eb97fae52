#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/plan/agents.hpp"
#include "sessions/graph.hpp"

// A generated agent session without its text: who calls the model when, and with how many tokens.
namespace inferometer::workload {

// In tokens. They are near the means of inference-perf's themes of the same names.
struct ThemeSizes {
  std::int64_t definition, arguments, least_result, most_result;
};

ThemeSizes sizes_of(Theme theme);

// A message that no earlier call of the session has sent.
struct AgentLine {
  enum class Kind : std::uint8_t {
    system,
    task,
    reply,     // Of call `of`.
    report,    // The same from a sub-agent, as a message to its parent.
    result,    // Of the `index`th tool that call `of` used.
    launched,  // The same for a sub-agent that it started.
    delegate,  // Asks for `index` sub-agents.
    conclude   // Asks for the answer.
  };

  Kind kind = Kind::task;
  std::int64_t tokens = 0;
  std::uint32_t of = 0, index = 0;
};

struct AgentCall {
  std::vector<AgentLine> lines;
  bool is_root = true;
  bool can_dispatch = false;  // It is also offered the tool that starts sub-agents.
  // Its reply calls these tools, where the number after the last one starts a sub-agent, or else is text.
  std::vector<std::uint32_t> tools;
  std::int64_t text_tokens = 0;
};

struct AgentSession {
  Theme theme = Theme::generic;
  std::uint32_t tools = 0;
  std::vector<Turn> turns;
  std::vector<AgentCall> calls;  // One for each turn.
};

// `name` starts the id of each turn.
AgentSession shape_session(const AgentsPlan& plan, const std::string& name, Duration max_wait, Rng rng);

}  // namespace inferometer::workload
