# A salted warm-up: it loads the server's kernels and connections, but not its prefix cache.
server: {type: sim}
api: {streaming: true}
data:
  type: random
  input_distribution: {type: fixed, mean: 512}
  output_distribution: {type: fixed, mean: 16}
load:
  type: concurrent
  warmup: {num_requests: 8}
  stages:
    - {concurrency_level: 8, num_requests: 32}
