# Agents: generated sessions that call tools in a loop, and sometimes start
# sub-agents. Each call carries the history, so prompts grow as a task goes on.
server:
  base_url: http://localhost:8000
api:
  type: chat  # The server must have tool calling turned on.
data:
  type: synthetic_agentic
  synthetic_agentic:  # Lengths are in tokens, and times in seconds.
    num_sessions: 32  # The run ends when these have.
    shared_system_prompt_len: 2000
    turns_per_session: {type: fixed, mean: 2}  # Tasks that the user sets.
    input_tokens_per_turn: {type: uniform, min: 100, max: 500}
    output_tokens_per_turn: {type: uniform, min: 50, max: 200}
    tool_loop_depth: {type: uniform, min: 1, max: 5}  # Tool calls for a task.
    tool_call_latency_sec: {type: fixed, mean: 0.5}
    user_think_time_sec: {type: fixed, mean: 2}
    fanout_probability: 0.2  # The chance that an agent starts sub-agents.
    max_depth: 1
load:
  type: trace_session_replay
  stages:
    - {concurrent_sessions: 16}  # Agents at work at once.
report:
  title: Agents
  log_blocks: false  # True also prints the JSON that inference-perf logs.
