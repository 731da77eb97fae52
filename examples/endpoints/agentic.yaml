# Recorded agent conversations, two at a time, with each reply graded against the recorded one.
#   inferometer sim --port 8000 --model sim-model &
#   inferometer benchmark from-config -c examples/endpoints/agentic.yaml
type: online
endpoint_config:
  endpoints: ["${ENDPOINT:-http://localhost:8000}"]
model_params:
  name: ${MODEL:-sim-model}
  max_new_tokens: 32
datasets:
  - path: examples/data/trajectories.jsonl
    agentic_inference: {num_trajectories_to_issue: 6, enable_salt: true, inject_tool_delay: true}
    accuracy_config: {eval_method: agentic_inference_inline}
settings:
  load_pattern: {type: agentic_inference, target_concurrency: 2}
