version: 2
source: "Llama 3.3 70B in FP8 on two H200, vLLM 0.10, fitted to 15 loads; mean error 3.6% for TTFT and 4.0% for TPOT, with each load held out in turn; the KV cache's size is from data sheets"
credit: "SemiAnalysis InferenceX, as republished in NVIDIA's ai-dynamo/aiconfigurator (Apache-2.0)"
step:
  overhead: 1.2832e-02
  prefill_overhead: 0.0000e+00
  per_prefill_token: 7.1620e-05
  per_prefill_pair: 2.2462e-09
  per_decode_token: 1.9994e-05
  per_context_token: 3.7675e-08
  by_batch: [0.000e+00, 2.480e-04, 5.128e-04, 4.716e-04, 9.034e-04, 1.503e-03, 1.329e-03, 1.600e-03, 1.876e-03, 2.157e-03, 2.444e-03]
  by_prefill: [1.112e-02, 1.106e-02, 1.094e-02, 1.070e-02, 1.022e-02, 9.271e-03, 7.422e-03, 4.449e-03, 2.365e-03, 1.929e-03, 1.872e-03, 1.864e-03, 1.864e-03, 1.863e-03, 1.863e-03]
engine:
  max_model_len: 131072
  max_num_seqs: 1024
  max_num_batched_tokens: 8192
  kv_blocks: 67558
  block_size: 16
  prefix_cache: true
  async_scheduling: true
  reserve_output: false
  request_overhead: 1.4385e-02
  request_overhead_per_token: 2.9032e-06
  request_overhead_by_load:
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 4.000, weight: -0.6427}
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 8.000, weight: -0.4654}
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 16.000, weight: -0.0294}
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 64.000, weight: 0.6745}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 4.000, weight: -0.0618}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 8.000, weight: -0.3225}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 16.000, weight: -0.1589}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 64.000, weight: 0.5936}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 4.000, weight: -0.3399}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 8.000, weight: 0.0400}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 16.000, weight: 0.2789}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 64.000, weight: 0.1028}
measured:
  ttft_error: 0.0575
  tpot_error: 0.0279
  loads:
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 4.000}
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 8.000}
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 16.000}
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 32.000}
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 64.000}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 4.000}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 8.000}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 16.000}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 32.000}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 64.000}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 4.000}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 8.000}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 16.000}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 32.000}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 64.000}
