version: 2
source: "Llama 3.1 70B in BF16 on two A100, vLLM, fitted to 6 loads; mean error 8.1% for TTFT and 2.4% for TPOT, with each load held out in turn"
credit: "llm-d/llm-d-benchmark, by the llm-d authors (Apache-2.0)"
step:
  overhead: 4.4649e-02
  prefill_overhead: 0.0000e+00
  per_prefill_token: 2.4196e-04
  per_prefill_pair: 5.5431e-09
  per_decode_token: 3.4350e-04
  per_context_token: 8.3767e-08
  by_batch: [0.000e+00, 1.831e-03, 3.743e-03, 5.266e-03, 7.552e-03, 1.012e-02, 1.235e-02, 1.467e-02, 1.709e-02, 1.961e-02, 2.223e-02]
  by_prefill: [4.502e-02, 4.484e-02, 4.449e-02, 4.377e-02, 4.235e-02, 3.951e-02, 3.392e-02, 2.411e-02, 1.487e-02, 1.234e-02, 1.199e-02, 1.194e-02, 1.194e-02, 1.194e-02, 1.194e-02]
engine:
  max_model_len: 131072
  max_num_seqs: 1024
  max_num_batched_tokens: 2048
  kv_blocks: 2304
  block_size: 16
  prefix_cache: true
  async_scheduling: false
  reserve_output: false
  request_overhead: 3.8105e-02
  request_overhead_per_token: 2.9158e-06
  request_overhead_by_load:
    - {input_tokens: 1147.7, output_tokens: 217.4, in_flight: 6.671, weight: -0.5787}
    - {input_tokens: 1147.7, output_tokens: 216.4, in_flight: 9.657, weight: -0.2843}
    - {input_tokens: 1147.7, output_tokens: 216.4, in_flight: 13.484, weight: -0.0072}
    - {input_tokens: 1147.7, output_tokens: 216.7, in_flight: 25.632, weight: 0.0777}
    - {input_tokens: 1147.7, output_tokens: 216.7, in_flight: 31.860, weight: -0.0481}
    - {input_tokens: 1147.7, output_tokens: 218.0, in_flight: 19.052, weight: 0.3211}
measured:
  ttft_error: 0.0673
  tpot_error: 0.0194
  loads:
    - {input_tokens: 1147.7, output_tokens: 217.4, in_flight: 6.671}
    - {input_tokens: 1147.7, output_tokens: 216.4, in_flight: 9.657}
    - {input_tokens: 1147.7, output_tokens: 216.4, in_flight: 13.484}
    - {input_tokens: 1147.7, output_tokens: 216.7, in_flight: 25.632}
    - {input_tokens: 1147.7, output_tokens: 216.7, in_flight: 31.860}
    - {input_tokens: 1147.7, output_tokens: 218.0, in_flight: 19.052}
