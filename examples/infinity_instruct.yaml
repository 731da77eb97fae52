# Instructions, each asking for 16 tokens in place of its own reply's length.
server: {type: sim}
api: {type: chat, streaming: true}
data:
  type: infinity_instruct
  path: examples/data/instructions.jsonl
  output_distribution: {type: fixed, mean: 16}
load:
  type: concurrent
  stages:
    - {concurrency_level: 4, num_requests: 8}
