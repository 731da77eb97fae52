# Embeddings have a latency and prompt tokens, and no output.
server: {type: sim}
api: {type: embeddings}
data:
  type: synthetic
  input_distribution: {type: fixed, mean: 64}
load:
  stages: [{rate: 20, duration: 1}]
