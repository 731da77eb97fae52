# Probes for the rate that saturates the server, then runs three stages up to it.
server: {type: sim, sim: {max_num_seqs: 4}}
api: {type: completion, streaming: true}
data:
  type: random
  input_distribution: {type: fixed, mean: 64}
  output_distribution: {type: fixed, mean: 8}
load:
  interval: 0.2
  sweep: {type: linear, num_requests: 500, timeout: 2, num_stages: 3, stage_duration: 1}
