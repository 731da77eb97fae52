# Holds half of the replies to three schemas in turn, checks them, and compares them with the free half.
server:
  type: sim
  sim: {time_to_first_token: 20ms, inter_token_latency: 2ms}
api:
  type: chat
  streaming: true
  structured_output:
    schema_path: examples/data/schemas
    ratio: 0.5
data:
  type: random
  input_distribution: {type: fixed, mean: 64}
  output_distribution: {type: fixed, mean: 128}
load:
  stages: [{rate: 60, duration: 1}]
