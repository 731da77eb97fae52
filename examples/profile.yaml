# A simulated H100 under three loads. `inferometer sim fit` can make a profile from such a run.
server:
  type: sim
  sim: {profile: llama-3.1-8b-h100}
api: {streaming: true}
data:
  type: random
  input_distribution: {type: uniform, min: 200, max: 800}
  output_distribution: {type: uniform, min: 10, max: 30}
load:
  type: concurrent
  interval: 0
  stages:
    - {concurrency_level: 1, num_requests: 8}
    - {concurrency_level: 4, num_requests: 24}
    - {concurrency_level: 16, num_requests: 64}
