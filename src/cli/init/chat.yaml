# Chat: users who read a reply, think, and write again. Each turn carries the
# history, so the server's prefix cache helps as it does in production.
server:
  base_url: http://localhost:8000
api:
  type: chat
data:
  type: conversation_replay
  conversation_replay:  # Lengths are in tokens.
    shared_system_prompt_len: 500
    turns_per_conversation: {type: uniform, min: 2, max: 6}
    input_tokens_per_turn: {type: uniform, min: 20, max: 200}
    output_tokens_per_turn: {type: uniform, min: 50, max: 300}
  multi_turn:
    think_time: {mean: 3s, max: 15s}  # From a reply's end to the next turn.
load:
  type: trace_session_replay
  stages:  # Users at once, set here: --concurrency would count requests.
    - {concurrent_sessions: 32, duration: 1m}
report:
  title: Chat
  goodput:  # Counts the turns that felt fast.
    constraints: {ttft: 500ms, tpot: 50ms}
  log_blocks: false  # True also prints the JSON that inference-perf logs.
