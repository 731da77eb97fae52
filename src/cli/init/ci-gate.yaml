# CI gate: the same requests on every run. The exit code is 3 if a target is
# missed or the run is invalid. To test against an earlier run as well:
#   inferometer compare BASELINE_DIR ci-gate-results
server:
  base_url: http://localhost:8000
  wait: 10m  # The job may start before the model has loaded.
data:
  type: random
  input_distribution: {type: fixed, mean: 512}  # Tokens.
  output_distribution: {type: fixed, mean: 128}
load:
  type: poisson
  base_seed: 1
  warmup: {num_requests: 20}  # Not measured.
  stages:  # Choose a rate that a healthy server takes with ease.
    - {rate: 10, duration: 1m}
report:
  title: CI gate
  thresholds:  # `inferometer help metrics` lists what a target can name.
    - ttft.p95 < 500ms
    - tpot.p95 < 50ms
    - error_rate < 1%
  log_blocks: false  # True also prints the JSON that inference-perf logs.
storage:
  local_storage: {path: ci-gate-results}
