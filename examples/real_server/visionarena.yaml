# Questions about images. Without `path`, VisionArena-Chat streams from the hub.
# The simulator takes no images, so give --url.
server: {type: vllm, base_url: "http://localhost:8000"}
api: {type: chat, streaming: true}
data:
  type: visionarena
  path: examples/data/visionarena.jsonl
  visionarena: {num_rows: 100, insertion_point: 0}
load:
  type: concurrent
  stages:
    - {concurrency_level: 4, num_requests: 8}
