# Questions about images. Without `path`, VisionArena-Chat streams from the hub.
server: {type: sim}
api: {type: chat, streaming: true}
data:
  type: visionarena
  path: examples/data/visionarena.jsonl
  visionarena: {num_rows: 100, insertion_point: 0}
load:
  type: concurrent
  stages:
    - {concurrency_level: 4, num_requests: 8}
