version: 2
source: "gpt-oss-120b on two H100, vLLM 0.18, fitted to 15 loads; mean error 3.4% for TTFT and 1.4% for TPOT, with each load held out in turn; the KV cache's size is from data sheets"
credit: "SemiAnalysis InferenceX, as republished in NVIDIA's ai-dynamo/aiconfigurator (Apache-2.0)"
step:
  overhead: 3.1959e-03
  prefill_overhead: 0.0000e+00
  per_prefill_token: 2.2036e-05
  per_prefill_pair: 4.1118e-10
  per_decode_token: 3.1270e-05
  per_context_token: 4.1632e-09
  by_batch: [0.000e+00, 7.177e-04, 1.596e-03, 2.554e-03, 3.890e-03, 5.594e-03, 7.624e-03, 1.005e-02, 1.303e-02, 1.667e-02, 2.113e-02]
  by_prefill: [1.800e-02, 1.799e-02, 1.796e-02, 1.792e-02, 1.782e-02, 1.763e-02, 1.724e-02, 1.646e-02, 1.494e-02, 1.218e-02, 9.220e-03, 8.273e-03, 8.137e-03, 8.120e-03, 8.118e-03]
engine:
  max_model_len: 131072
  max_num_seqs: 1024
  max_num_batched_tokens: 8192
  kv_blocks: 127156
  block_size: 16
  prefix_cache: true
  async_scheduling: true
  reserve_output: false
  request_overhead: 9.6920e-03
  request_overhead_per_token: 3.0246e-06
  request_overhead_by_load:
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 4.000, weight: -0.1788}
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 8.000, weight: -0.5298}
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 16.000, weight: 0.1964}
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 64.000, weight: 0.5928}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 4.000, weight: -1.2964}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 8.000, weight: -0.0512}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 16.000, weight: 0.9777}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 64.000, weight: 0.6306}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 4.000, weight: 0.3753}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 8.000, weight: -0.4133}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 16.000, weight: -0.3663}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 64.000, weight: 0.2864}
measured:
  ttft_error: 0.0566
  tpot_error: 0.0176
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
