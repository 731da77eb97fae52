# A config of mlcommons/endpoints: Poisson arrivals after a salted warm-up.
#   inferometer sim --port 8000 --model sim-model &
#   inferometer benchmark from-config -c examples/endpoints/online.yaml
type: online
endpoint_config:
  endpoints: ["${ENDPOINT:-http://localhost:8000}"]
model_params:
  name: ${MODEL:-sim-model}
  max_new_tokens: 16
datasets:
  - path: examples/data/articles.jsonl
    parser: {prompt: article}
settings:
  runtime: {min_duration_ms: 1s}
  load_pattern: {type: poisson, target_qps: 30}
  warmup: {enabled: true, n_requests: 5, salt: true, drain: true}
