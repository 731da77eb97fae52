# Raises the rate until a simulated GPU saturates. Open report.html in the run's folder to see the curve.
server:
  type: sim
  model_name: Llama 3.2 3B on one L40S (simulated)
  sim: {profile: llama-3.2-3b-l40s}
api: {type: completion, streaming: true}
data:
  type: random
  input_distribution: {type: lognormal, mean: 900, std_dev: 500, min: 64, max: 4096}
  output_distribution: {type: lognormal, mean: 40, std_dev: 15, min: 8, max: 128}
load:
  type: poisson
  stages:
    - {rate: 8, duration: 1}
    - {rate: 24, duration: 1}
report:
  goodput:
    constraints: {ttft: 0.5, tpot: 0.05}
