version: 2
source: "Llama 3.3 70B in FP8 on two B200, vLLM 0.10, fitted to 15 loads; mean error 4.9% for TTFT and 1.0% for TPOT, with each load held out in turn; the KV cache's size is from data sheets"
credit: "SemiAnalysis InferenceX, as republished in NVIDIA's ai-dynamo/aiconfigurator (Apache-2.0)"
step:
  overhead: 9.8585e-03
  prefill_overhead: 0.0000e+00
  per_prefill_token: 4.5909e-05
  per_prefill_pair: 1.0974e-09
  per_decode_token: 2.4373e-05
  per_context_token: 1.1826e-08
  by_batch: [0.000e+00, 1.374e-04, 2.877e-04, 2.356e-04, 1.803e-04, 3.411e-04, 5.033e-04, 6.475e-04, 7.938e-04, 9.420e-04, 1.092e-03]
  by_prefill: [1.302e-02, 1.299e-02, 1.292e-02, 1.280e-02, 1.255e-02, 1.204e-02, 1.104e-02, 9.107e-03, 6.190e-03, 4.464e-03, 4.142e-03, 4.100e-03, 4.095e-03, 4.094e-03, 4.094e-03]
engine:
  max_model_len: 131072
  max_num_seqs: 512
  max_num_batched_tokens: 8192
  kv_blocks: 94337
  block_size: 16
  prefix_cache: true
  async_scheduling: true
  reserve_output: false
  request_overhead: 1.2781e-02
  request_overhead_per_token: 2.1095e-06
  request_overhead_by_load:
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 4.000, weight: -0.7863}
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 8.000, weight: 0.0797}
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 16.000, weight: 0.0390}
    - {input_tokens: 921.5, output_tokens: 921.5, in_flight: 64.000, weight: 0.5196}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 4.000, weight: 0.0927}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 8.000, weight: 0.4117}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 16.000, weight: 0.3295}
    - {input_tokens: 921.5, output_tokens: 7372.5, in_flight: 64.000, weight: -0.6181}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 4.000, weight: -0.3546}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 8.000, weight: -0.0497}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 16.000, weight: -0.1313}
    - {input_tokens: 7372.5, output_tokens: 921.5, in_flight: 64.000, weight: 0.0223}
measured:
  ttft_error: 0.0657
  tpot_error: 0.0150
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
