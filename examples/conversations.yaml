# Eight users, each of whom thinks between turns. When one leaves, the next takes its place.
server: {type: sim}
api: {type: chat, streaming: true, session_id_header_key: x-session-id}
data:
  type: conversation_replay
  conversation_replay:
    shared_system_prompt_len: 500
    turns_per_conversation: {type: uniform, min: 2, max: 4}
    input_tokens_per_turn: {type: uniform, min: 20, max: 80}
    output_tokens_per_turn: {type: fixed, mean: 8}
  multi_turn:
    think_time: {mean: 100ms, max: 300ms}
load:
  type: trace_session_replay
  stages: [{concurrent_sessions: 8, num_sessions: 16}]
