# Anthropic's messages API, streamed.
server: {type: sim}
api: {type: anthropic_messages, streaming: true}
data:
  type: synthetic
  input_distribution: {type: fixed, mean: 64}
  output_distribution: {type: fixed, mean: 16}
load:
  stages: [{rate: 20, duration: 1}]
