# RAG: the same instructions, then retrieved passages that differ each time,
# and a short answer. Reading the prompt is most of the work, so watch TTFT.
server:
  base_url: http://localhost:8000
api:
  type: chat
data:
  type: shared_prefix
  shared_prefix:  # Lengths are in tokens.
    num_groups: 1  # How many different sets of instructions there are.
    system_prompt_len: 300
    question_len: {type: uniform, min: 1500, max: 3000}  # With the passages.
    output_len: {type: uniform, min: 50, max: 200}
    fresh_questions: true  # No two requests have the same passages.
load:
  type: poisson  # Requests come at random times, however slow the replies are.
  stages:  # Requests a second. The page shows where latency starts to climb.
    - {rate: 2, duration: 1m}
    - {rate: 4, duration: 1m}
    - {rate: 8, duration: 1m}
report:
  title: RAG
  goodput:  # Counts the answers that came fast enough.
    constraints: {ttft: 2s, tpot: 50ms}
  log_blocks: false  # True also prints the JSON that inference-perf logs.
