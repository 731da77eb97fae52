#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {
namespace {

std::vector<Setting> joined(std::vector<Setting> first, const std::vector<Setting>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<Setting> session_keys(std::string_view overrides_tool_budget) {
  return {
      boolean("use_static_model", "Sends every call to `static_model_name`.").defaults_to("false"),
      text("static_model_name", "That model.").defaults_to("''"),
      map_of(text("model_mapping", "From recorded model names to served ones.")),
      integer("default_max_tokens", "The output limit of a call that recorded none.")
          .at_least(1)
          .at_most(1e9)
          .defaults_to("1000"),
      boolean("override_tool_call_max_tokens", "Gives tool calls a larger output limit.")
          .defaults_to(overrides_tool_budget),
      choice("tool_choice_mode", "Whether a recorded tool call is forced.", {"force_recorded", "as_recorded"})
          .defaults_to("force_recorded"),
      boolean("inject_random_session_id", "Marks each session, so that none shares a cached prefix.")
          .defaults_to("false"),
      integer("duplicate_sessions_target", "Repeats sessions until there are this many.").at_least(1),
      integer("max_wait_ms", "The cap on each recorded gap, in milliseconds.")
          .at_least(0)
          .defaults_to("15000"),
      seconds("predecessor_wait_timeout_sec", "The limit on waiting for an earlier call; 0 is none.")
          .defaults_to("3600"),
      boolean("include_errors", "Keeps calls that were recorded as failed.").defaults_to("true"),
      boolean("skip_invalid_files", "Leaves out input that cannot be read.").defaults_to("false"),
      choice("bad_tool_call_handling", "What replaces a malformed tool call.", {"none", "use_recorded"})
          .defaults_to("none"),
  };
}

std::vector<Setting> recorded_session_keys() {
  return joined(
      session_keys("true"),
      {
          text("trace_directory", "A folder of traces."),
          list_of(text("trace_files", "Trace files.")),
          either({text("hf_dataset_path", "A dataset of traces on the hub."), object("", "")}),
          text("filter", "Chooses among the sessions, as in `lambda x: x['max_tokens'] < 9000`."),
          boolean("disable_output_substitution", "Sends recorded replies as history, not live ones.")
              .defaults_to("false"),
      });
}

}  // namespace

Setting conversation_replay_block() {
  std::vector<Setting> keys{
      integer("seed", "Fixes the conversations. A written `load.base_seed` replaces the default.")
          .defaults_to("42"),
      integer("num_conversations", "Conversations that take turns.")
          .at_least(1)
          .at_most(1e7)
          .defaults_to("200"),
      integer("shared_system_prompt_len", "Tokens of system prompt that all share.")
          .at_least(0)
          .defaults_to("8359"),
      distribution("dynamic_system_prompt_len", "Tokens of system prompt that each adds."),
      distribution("turns_per_conversation", "Turns in each."),
      distribution("input_tokens_per_turn", "Tokens that a turn adds."),
      distribution("output_tokens_per_turn", "Tokens in a reply."),
      distribution("tool_call_latency_sec", "Seconds between turns."),
      integer("max_model_len", "The context length to stay within.").at_least(0),
  };
  return block("conversation_replay", "Generated conversations of many turns.", std::move(keys));
}

Setting otel_trace_replay_block() {
  return block("otel_trace_replay", "Sessions recorded with OpenTelemetry.",
               joined(recorded_session_keys(),
                      {
                          map_of(text("attribute_to_header_map", "Span attributes to send as headers.")),
                          map_of(text("attribute_to_label_map", "Span attributes to report as labels.")),
                      }));
}

Setting weka_trace_replay_block() {
  return block(
      "weka_trace_replay", "Sessions in Weka's trace format.",
      joined(
          recorded_session_keys(),
          {
              number("trace_idle_gap_cap_seconds", "The cap on idle time; 0 or less is none.")
                  .defaults_to("60"),
              boolean("ignore_trace_delays", "Leaves out the recorded gaps.").defaults_to("false"),
              boolean("use_think_time_only", "Waits only for the recorded think time.").defaults_to("false"),
              integer("default_block_size", "Tokens in a block, where a trace gives none.")
                  .at_least(1)
                  .at_most(1e8)
                  .defaults_to("64"),
              integer("num_dataset_entries", "Traces to read from the hub.").at_least(1).defaults_to("100"),
              integer("datagen_workers", "Changes nothing: sessions are made as they are needed.")
                  .at_least(1),
          }));
}

Setting synthetic_agentic_block() {
  return block(
      "synthetic_agentic", "Generated agent sessions.",
      joined(session_keys("false"),
             {
                 integer("num_sessions", "Sessions to make.").at_least(1).required(),
                 distribution("input_tokens_per_turn", "Tokens that a turn adds.").required(),
                 distribution("output_tokens_per_turn", "Tokens in a reply.").required(),
                 distribution("turns_per_session", "Messages from the user in each. Unset: 1."),
                 number("fanout_probability", "The chance that an agent starts others.")
                     .at_least(0)
                     .at_most(1)
                     .defaults_to("0"),
                 object("theme_mix", "The weight of each theme. Unset: equal."),
                 integer("seed", "Fixes the sessions. A written `load.base_seed` replaces the default.")
                     .defaults_to("42"),
                 integer("shared_system_prompt_len", "Tokens of system prompt that all share.")
                     .at_least(0)
                     .at_most(2e7)
                     .defaults_to("1000"),
                 distribution("tool_loop_depth", "Rounds of tool calls in a turn. Unset: 2."),
                 distribution("sub_agents_per_spawn", "Agents started at once. Unset: 2 to 4."),
                 integer("max_depth", "Levels of agents beneath the first.")
                     .at_least(0)
                     .at_most(100)
                     .defaults_to("2"),
                 integer("max_events_per_session", "The cap on a session's calls.")
                     .at_least(1)
                     .at_most(1e6)
                     .defaults_to("64"),
                 distribution("tool_catalog_size_per_agent", "Tools offered to an agent. Unset: 8."),
                 distribution("parallel_tool_calls_per_step", "Tools called at once. Unset: 1."),
                 distribution("tool_call_latency_sec", "Seconds that a tool takes. Unset: 1."),
                 distribution("user_think_time_sec", "Seconds between turns. Unset: 10."),
                 integer("max_model_len", "The context length to stay within.").at_least(1),
                 block("context_compaction", "Shortens a long history.",
                       {
                           distribution("trigger_tokens", "The length that starts it.").required(),
                           distribution("target_tokens", "The length that it leaves.").required(),
                       }),
             }));
}

}  // namespace inferometer::config
