# Conversations up to their last question. Without `path`, ShareGPT streams from the hub.
server: {type: sim}
api: {type: chat, streaming: true}
data:
  type: shareGPT
  path: examples/data/sharegpt.json
  input_distribution: {min: 4, max: 1024}  # Other rows are left out.
load:
  type: concurrent
  stages:
    - {concurrency_level: 4, num_requests: 8}
