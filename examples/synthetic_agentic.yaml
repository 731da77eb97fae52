# Generated agents that call tools, now and then start sub-agents, and answer twice.
server: {type: sim}
api: {type: chat, streaming: true}
data:
  type: synthetic_agentic
  synthetic_agentic:
    num_sessions: 16
    turns_per_session: {type: fixed, mean: 2}
    input_tokens_per_turn: {type: uniform, min: 50, max: 200}
    output_tokens_per_turn: {type: fixed, mean: 16}
    shared_system_prompt_len: 500
    tool_loop_depth: {type: uniform, min: 0, max: 2}
    fanout_probability: 0.2
    max_depth: 1
    tool_call_latency_sec: {type: fixed, mean: 0.1}
    user_think_time_sec: {type: fixed, mean: 0.2}
load:
  type: trace_session_replay
  stages: [{concurrent_sessions: 16}]
