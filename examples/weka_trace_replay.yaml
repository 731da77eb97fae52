# A coding agent and its subagent. Recorded history keeps the trace's lengths and shared blocks.
server: {type: sim}
api: {type: chat, streaming: true}
data:
  type: weka_trace_replay
  weka_trace_replay:
    trace_files: [examples/data/weka.jsonl]
    disable_output_substitution: true
load:
  type: trace_session_replay
  stages: [{concurrent_sessions: 2}]
