# Bills to summarize, in ShareGPT's layout.
server: {type: sim}
api: {type: completion, streaming: true}
data:
  type: billsum_conversations
  path: examples/data/bills.jsonl
load:
  type: concurrent
  stages:
    - {concurrency_level: 4, num_requests: 8}
