# Random prompts of exact lengths, at two rates.
server: {type: sim}
api: {streaming: true}
data:
  type: random
  input_distribution: {type: lognormal, min: 16, max: 4096, mean: 900, std_dev: 600}
  output_distribution: {type: uniform, min: 8, max: 32}
load:
  type: poisson
  interval: 0
  stages:
    - {rate: 10, duration: 1}
    - {rate: 40, duration: 1}
