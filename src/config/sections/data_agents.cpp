#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "config/sections/sections.hpp"
#include "model/plan/agents.hpp"

namespace inferometer::config {
namespace {

void read_themes(Node& mix, AgentsPlan& agents, Findings& findings) {
  agents.theme_weights.fill(mix.is_set() ? 0 : 1);
  for (Node& entry : mix.children) {
    entry.path = join_path(mix.path, shown_key(entry.key));
    const Node& weight = entry.is_map() ? entry["weight"] : entry;
    const std::optional<double> share = weight.optional_number();
    const std::optional<Theme> theme = from_name<Theme>(entry.key);
    if (!theme) {
      findings.refuse(entry, "is not a theme", "choose from " + list_words(words_of<Theme>()));
    } else if (!share || *share < 0) {
      findings.refuse(entry, "needs a weight from 0", "write 0.5, or {weight: 0.5}");
    } else {
      agents.theme_weights[static_cast<std::size_t>(*theme)] = *share;
    }
  }
  if (std::ranges::max(agents.theme_weights) == 0)
    findings.refuse(mix, "needs a theme with a weight above 0");
}

// These come with the block, but are about recordings.
void check_keys_of_recordings(const Node& block, Findings& findings) {
  constexpr std::string_view problem = "applies only to recorded sessions";
  if (block["inject_random_session_id"].is_true())
    findings.refuse(block["inject_random_session_id"], problem, "generated ones already differ");
  if (block["duplicate_sessions_target"].is_set())
    findings.refuse(block["duplicate_sessions_target"], problem, "raise num_sessions");
  if (block["skip_invalid_files"].is_true()) findings.refuse(block["skip_invalid_files"], problem);
  if (!block["include_errors"].is_true()) findings.refuse(block["include_errors"], problem);
  if (!block["model_mapping"].children.empty())
    findings.unused_unless_saved(block["model_mapping"], "has no effect, as generated calls name no model");
  if (block["default_max_tokens"].integer() != RecordedSessionsPlan{}.default_max_tokens)
    findings.unused_unless_saved(block["default_max_tokens"],
                                 "has no effect, as every generated call has a length");
}

}  // namespace

void read_agents(Node& block, SessionsPlan& sessions, Findings& findings) {
  constexpr std::int64_t most_tokens = 20'000'000;
  constexpr std::int64_t most_at_once = 10'000;
  const auto read = [&](Node& node, std::int64_t most, const Distribution& fallback = {}) {
    const Distribution found = read_distribution(node, findings).value_or(fallback);
    if (largest(found) > most) findings.refuse(node, fmt::format("can be above {}", with_commas(most)));
    return found;
  };
  const auto agents = std::make_shared<AgentsPlan>();
  agents->sessions = static_cast<std::uint64_t>(block["num_sessions"].integer());
  read_themes(block.at("theme_mix"), *agents, findings);
  agents->system_length = block["shared_system_prompt_len"].integer();
  agents->input_length = read(block.at("input_tokens_per_turn"), most_tokens);
  agents->output_length = read(block.at("output_tokens_per_turn"), most_tokens);
  agents->rounds = read_distribution(block.at("turns_per_session"), findings).value_or(fixed_at(1));
  agents->tool_steps = read_distribution(block.at("tool_loop_depth"), findings).value_or(fixed_at(2));
  agents->parallel_calls = read(block.at("parallel_tool_calls_per_step"), most_at_once, fixed_at(1));
  agents->tools = read(block.at("tool_catalog_size_per_agent"), most_at_once, fixed_at(8));
  agents->sub_agents =
      read(block.at("sub_agents_per_spawn"), most_at_once, {Distribution::Type::uniform, 2, 4});
  agents->fanout_probability = block["fanout_probability"].number();
  agents->max_depth = block["max_depth"].integer();
  agents->max_calls = block["max_events_per_session"].integer();
  agents->tool_time_us = read_wait(block.at("tool_call_latency_sec"), findings).value_or(fixed_at(1'000'000));
  agents->think_time_us = read_wait(block.at("user_think_time_sec"), findings).value_or(fixed_at(10'000'000));
  if (Node& compaction = block.at("context_compaction"); compaction.is_set()) {
    agents->compaction = {read_distribution(compaction.at("trigger_tokens"), findings).value(),
                          read(compaction.at("target_tokens"), most_tokens)};
  }
  check_keys_of_recordings(block, findings);
  sessions.agents = agents;
  sessions.conversation.seed = static_cast<Seed>(block["seed"].integer());
  sessions.context = block["max_model_len"].optional_integer();
}

}  // namespace inferometer::config
