version: 2
source: "Llama 3.1 8B on vLLM, at the pace of one H100 (its GPU is not stated), fitted to 64 loads; mean error 9.2% for TTFT and 5.2% for TPOT, with each load held out in turn"
credit: "llm-inferno/model-trainer, by Asser Tantawi, Vishakha Ramani and the llm-inferno project (Apache-2.0)"
step:
  overhead: 5.7557e-03
  prefill_overhead: 0.0000e+00
  per_prefill_token: 2.0238e-05
  per_prefill_pair: 1.4199e-09
  per_decode_token: 3.0847e-05
  per_context_token: 4.5980e-08
  by_batch: [9.237e-04, 9.023e-04, 9.501e-04, 1.005e-03, 8.821e-04, 5.996e-04, 1.940e-04, 0.000e+00, 9.019e-05, 2.350e-04, 2.658e-04]
  by_prefill: [4.644e-04, 4.454e-04, 4.075e-04, 3.328e-04, 2.006e-04, 7.183e-05, 3.513e-05, 3.000e-05, 2.936e-05, 2.928e-05, 2.927e-05, 2.927e-05, 2.927e-05, 2.927e-05, 2.927e-05]
engine:
  max_model_len: 131072
  max_num_seqs: 1024
  max_num_batched_tokens: 8192
  kv_blocks: 27601
  block_size: 16
  prefix_cache: true
  async_scheduling: true
  reserve_output: false
  request_overhead: 4.2604e-03
  request_overhead_per_token: 1.2364e-06
  request_overhead_by_load:
    - {input_tokens: 64.5, output_tokens: 63.2, in_flight: 1.000, weight: 1.8836}
    - {input_tokens: 64.5, output_tokens: 64.4, in_flight: 512.000, weight: -0.9713}
    - {input_tokens: 64.8, output_tokens: 1029.9, in_flight: 123.749, weight: -1.0721}
    - {input_tokens: 51.5, output_tokens: 4410.3, in_flight: 1.000, weight: 1.6674}
    - {input_tokens: 257.3, output_tokens: 64.4, in_flight: 22.910, weight: -1.9075}
    - {input_tokens: 270.4, output_tokens: 4143.7, in_flight: 15.649, weight: -0.6847}
    - {input_tokens: 960.6, output_tokens: 973.9, in_flight: 1.000, weight: 2.4318}
    - {input_tokens: 1034.5, output_tokens: 1022.8, in_flight: 512.000, weight: -1.8863}
    - {input_tokens: 4125.2, output_tokens: 64.4, in_flight: 512.000, weight: 0.5092}
    - {input_tokens: 4159.9, output_tokens: 64.7, in_flight: 2.625, weight: 0.1724}
    - {input_tokens: 4104.1, output_tokens: 256.3, in_flight: 33.755, weight: -1.4777}
    - {input_tokens: 4346.9, output_tokens: 3997.6, in_flight: 6.961, weight: 0.1552}
measured:
  ttft_error: 0.0723
  tpot_error: 0.0243
  loads:
    - {input_tokens: 64.5, output_tokens: 63.2, in_flight: 1.000}
    - {input_tokens: 64.5, output_tokens: 64.4, in_flight: 512.000}
    - {input_tokens: 64.5, output_tokens: 64.4, in_flight: 86.678}
    - {input_tokens: 64.6, output_tokens: 257.9, in_flight: 31.328}
    - {input_tokens: 65.4, output_tokens: 1018.1, in_flight: 13.143}
    - {input_tokens: 64.8, output_tokens: 1029.9, in_flight: 123.749}
    - {input_tokens: 51.5, output_tokens: 4410.3, in_flight: 1.000}
    - {input_tokens: 64.5, output_tokens: 4110.2, in_flight: 42.182}
    - {input_tokens: 257.3, output_tokens: 64.4, in_flight: 22.910}
    - {input_tokens: 250.7, output_tokens: 252.2, in_flight: 1.000}
    - {input_tokens: 257.2, output_tokens: 257.5, in_flight: 177.613}
    - {input_tokens: 270.4, output_tokens: 4143.7, in_flight: 15.649}
    - {input_tokens: 1027.3, output_tokens: 63.4, in_flight: 1.000}
    - {input_tokens: 1026.9, output_tokens: 64.3, in_flight: 144.755}
    - {input_tokens: 1026.3, output_tokens: 255.3, in_flight: 5.802}
    - {input_tokens: 960.6, output_tokens: 973.9, in_flight: 1.000}
    - {input_tokens: 1034.5, output_tokens: 1022.8, in_flight: 512.000}
    - {input_tokens: 1019.0, output_tokens: 1025.2, in_flight: 60.377}
    - {input_tokens: 4125.2, output_tokens: 64.4, in_flight: 512.000}
    - {input_tokens: 4159.9, output_tokens: 64.7, in_flight: 2.625}
    - {input_tokens: 4001.3, output_tokens: 251.6, in_flight: 1.000}
    - {input_tokens: 4104.1, output_tokens: 256.3, in_flight: 33.755}
    - {input_tokens: 3308.5, output_tokens: 4410.3, in_flight: 1.000}
    - {input_tokens: 4346.9, output_tokens: 3997.6, in_flight: 6.961}
