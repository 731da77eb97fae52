# Completions of exactly 256 tokens, rendered in the model's chat template. Downloads the tokenizer.
server: {type: sim}
tokenizer: {pretrained_model_name_or_path: HuggingFaceTB/SmolLM2-135M-Instruct}
api: {streaming: true}
data:
  type: random
  use_chat_template: true
  input_distribution: {type: fixed, mean: 256}
  output_distribution: {type: fixed, mean: 10}
load:
  stages:
    - {rate: 30, duration: 1}
