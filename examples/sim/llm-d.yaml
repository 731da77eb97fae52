# inferometer sim --config examples/sim/llm-d.yaml
model: meta-llama/Llama-3.1-8B-Instruct
served-model-name: [llama]
max-num-seqs: 16
lora-modules:
  - '{"name": "sql", "path": "/adapters/sql"}'
time-to-first-token: 50ms
inter-token-latency: 10ms
failure-injection-rate: 1
failure-types: [rate_limit, server_error]
