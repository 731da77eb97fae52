# Three recorded sessions: a tool loop, agents that run side by side, and a chat in OTLP JSON.
server: {type: sim}
api: {type: chat, streaming: true}
data:
  type: otel_trace_replay
  otel_trace_replay:
    trace_directory: examples/data/agent_traces
    filter: "lambda x: len(x['spans']) > 1"
    duplicate_sessions_target: 6
    attribute_to_label_map: {gen_ai.agent.name: agent}
load:
  type: trace_session_replay
  stages: [{concurrent_sessions: 6}]
