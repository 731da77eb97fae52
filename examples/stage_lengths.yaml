# The same rate with longer prompts in the second stage, as in an autoscaling test.
server: {type: sim}
api: {streaming: true}
data:
  type: random
  input_distribution: {type: fixed, mean: 128}
  output_distribution: {type: fixed, mean: 10}
load:
  interval: 0
  stages:
    - {rate: 30, duration: 1}
    - {rate: 30, duration: 1, input_distribution: {type: fixed, mean: 8000}}
