version: 2
source: "Llama 3.1 70B in BF16 on two A100, vLLM, fitted to 6 loads; mean error 5.9% for TTFT and 2.0% for TPOT, with each load held out in turn"
credit: "llm-d/llm-d-benchmark, by the llm-d authors (Apache-2.0)"
step:
  overhead: 4.4112e-02
  prefill_overhead: 0.0000e+00
  per_prefill_token: 2.2625e-04
  per_prefill_pair: 5.1027e-09
  per_decode_token: 2.5106e-04
  per_context_token: 7.5592e-08
  by_batch: [0.000e+00, 2.320e-03, 4.778e-03, 6.953e-03, 9.960e-03, 1.318e-02, 1.617e-02, 1.932e-02, 2.264e-02, 2.613e-02, 2.980e-02]
  by_prefill: [4.949e-02, 4.937e-02, 4.912e-02, 4.862e-02, 4.762e-02, 4.562e-02, 4.166e-02, 3.437e-02, 2.583e-02, 2.273e-02, 2.226e-02, 2.220e-02, 2.219e-02, 2.219e-02, 2.219e-02]
engine:
  max_model_len: 131072
  max_num_seqs: 1024
  max_num_batched_tokens: 8192
  kv_blocks: 2304
  block_size: 16
  prefix_cache: true
  async_scheduling: false
  reserve_output: false
  request_overhead: 3.7386e-02
  request_overhead_per_token: 3.1098e-06
  request_overhead_by_load:
    - {input_tokens: 1147.7, output_tokens: 217.4, in_flight: 6.671, weight: -0.5496}
    - {input_tokens: 1147.7, output_tokens: 216.4, in_flight: 9.657, weight: -0.2817}
    - {input_tokens: 1147.7, output_tokens: 216.4, in_flight: 13.484, weight: -0.0069}
    - {input_tokens: 1147.7, output_tokens: 216.7, in_flight: 25.632, weight: 0.0968}
    - {input_tokens: 1147.7, output_tokens: 216.7, in_flight: 31.860, weight: -0.0156}
    - {input_tokens: 1147.7, output_tokens: 218.0, in_flight: 19.052, weight: 0.3680}
measured:
  ttft_error: 0.0649
  tpot_error: 0.0186
  loads:
    - {input_tokens: 1147.7, output_tokens: 217.4, in_flight: 6.671}
    - {input_tokens: 1147.7, output_tokens: 216.4, in_flight: 9.657}
    - {input_tokens: 1147.7, output_tokens: 216.4, in_flight: 13.484}
    - {input_tokens: 1147.7, output_tokens: 216.7, in_flight: 25.632}
    - {input_tokens: 1147.7, output_tokens: 216.7, in_flight: 31.860}
    - {input_tokens: 1147.7, output_tokens: 218.0, in_flight: 19.052}
