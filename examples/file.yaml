# Your own prompts, shuffled and cycled.
server: {type: sim}
api: {type: chat, streaming: true}
data:
  type: file
  path: examples/data/prompts.jsonl
  shuffle: true
load:
  type: concurrent
  stages:
    - {concurrency_level: 4, num_requests: 8}
