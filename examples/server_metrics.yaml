# Reads the server's /metrics during the run: no Prometheus is needed.
server: {type: sim}
api: {streaming: true}
load:
  type: concurrent
  interval: 0
  stages:
    - {concurrency_level: 2, num_requests: 4}
    - {concurrency_level: 16, num_requests: 32}
data:
  type: random
  input_distribution: {min: 64, max: 64, mean: 64}
  output_distribution: {min: 32, max: 32, mean: 32}
metrics:
  type: scrape
  scrape: {interval: 0.1}
report:
  prometheus: {per_stage: true}
