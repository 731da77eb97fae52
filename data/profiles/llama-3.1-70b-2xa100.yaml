version: 2
source: "Llama 3.1 70B in BF16 on two A100, vLLM, fitted to 6 loads; mean error 5.0% for TTFT and 1.9% for TPOT, with each load held out in turn"
credit: "llm-d/llm-d-benchmark, by the llm-d authors (Apache-2.0)"
step:
  overhead: 4.3593e-02
  prefill_overhead: 0.0000e+00
  per_prefill_token: 2.2000e-04
  per_prefill_pair: 5.0198e-09
  per_decode_token: 2.3350e-04
  per_context_token: 7.8099e-08
  by_batch: [0.000e+00, 2.581e-03, 5.332e-03, 7.834e-03, 1.121e-02, 1.484e-02, 1.828e-02, 2.192e-02, 2.578e-02, 2.987e-02, 3.419e-02]
  by_prefill: [5.222e-02, 5.209e-02, 5.185e-02, 5.136e-02, 5.038e-02, 4.842e-02, 4.454e-02, 3.726e-02, 2.789e-02, 2.393e-02, 2.330e-02, 2.322e-02, 2.321e-02, 2.321e-02, 2.321e-02]
engine:
  max_model_len: 131072
  max_num_seqs: 1024
  max_num_batched_tokens: 8192
  kv_blocks: 2304
  block_size: 16
  prefix_cache: true
  async_scheduling: false
  reserve_output: false
  request_overhead: 4.0266e-02
  request_overhead_per_token: 3.1820e-06
  request_overhead_by_load:
    - {input_tokens: 1147.7, output_tokens: 217.4, in_flight: 6.671, weight: -0.4846}
    - {input_tokens: 1147.7, output_tokens: 216.4, in_flight: 9.657, weight: -0.2428}
    - {input_tokens: 1147.7, output_tokens: 216.4, in_flight: 13.484, weight: 0.0229}
    - {input_tokens: 1147.7, output_tokens: 216.7, in_flight: 25.632, weight: 0.0749}
    - {input_tokens: 1147.7, output_tokens: 216.7, in_flight: 31.860, weight: -0.0658}
    - {input_tokens: 1147.7, output_tokens: 218.0, in_flight: 19.052, weight: 0.4291}
client: {length_spread: 0.000, requests_per_slot: 10}
measured:
  ttft_error: 0.0623
  tpot_error: 0.0176
  loads:
    - {input_tokens: 1147.7, output_tokens: 217.4, in_flight: 6.671}
    - {input_tokens: 1147.7, output_tokens: 216.4, in_flight: 9.657}
    - {input_tokens: 1147.7, output_tokens: 216.4, in_flight: 13.484}
    - {input_tokens: 1147.7, output_tokens: 216.7, in_flight: 25.632}
    - {input_tokens: 1147.7, output_tokens: 216.7, in_flight: 31.860}
    - {input_tokens: 1147.7, output_tokens: 218.0, in_flight: 19.052}
