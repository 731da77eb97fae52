# Each row is a conversation, sent turn by turn with the server's replies as its history.
server: {type: sim}
api: {type: chat, streaming: true}
data:
  type: file
  path: examples/data/conversations.jsonl
  multi_turn: true
load:
  type: trace_session_replay
  arrival: exponential
  stages: [{session_rate: 20, num_sessions: 12}]
