# Runs until the median TTFT is known within 5%, and exits with code 3 if a threshold is missed.
# To find the highest concurrency that meets them: inferometer search -c examples/thresholds.yaml
server: {type: sim, sim: {max_num_seqs: 24}}
api: {type: completion, streaming: true}
data:
  type: random
  input_distribution: {type: fixed, mean: 64}
  output_distribution: {type: fixed, mean: 48}
load:
  type: concurrent
  stages: [{concurrency_level: 20, duration: 5}]
  until_precise: {figure: ttft.median, within: 0.05}
report:
  thresholds: [ttft.p99 < 400ms, error_rate < 1%]
  hourly_price: 2.5
