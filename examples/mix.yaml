# Short chats and long summaries at once, over two LoRA adapters, with reports by label and by adapter.
server: {type: sim}
api: {type: chat, streaming: true}
data:
  mix:
    - label: chat
      weight: 3
      type: random
      input_distribution: {type: uniform, min: 20, max: 200}
      output_distribution: {type: fixed, mean: 30}
    - label: summary
      weight: 1
      type: random
      input_distribution: {type: fixed, mean: 4000}
      output_distribution: {type: fixed, mean: 10}
load:
  lora_traffic_split:
    - {name: support, split: 0.8}
    - {name: legal, split: 0.2}
  stages:
    - {rate: 60, duration: 1}
