# Checks that the server does not answer a repeated prompt from a cache. The exit code is 1 if it does.
#   inferometer sim --port 8000 --model sim-model --time-to-first-token 200ms &
#   inferometer benchmark from-config -c examples/endpoints/audit.yaml
type: online
endpoint_config:
  endpoints: ["${ENDPOINT:-http://localhost:8000}"]
model_params:
  name: ${MODEL:-sim-model}
  max_new_tokens: 8
datasets:
  - name: random
    generate_params: {num_sequences: 16, input_seq_length: 32}
settings:
  runtime: {min_duration_ms: 0}
  load_pattern: {type: concurrency, target_concurrency: 4}
audit: {test: output_caching_test, samples: 16}
