# Articles, with replies as long as their summaries. Without `path`, they stream from the hub.
server: {type: sim}
api: {type: completion, streaming: true}
data:
  type: cnn_dailymail
  path: examples/data/articles.jsonl
load:
  type: concurrent
  stages:
    - {concurrency_level: 4, num_requests: 8}
