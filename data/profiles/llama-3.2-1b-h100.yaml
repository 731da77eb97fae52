version: 1
source: An estimate from data sheets, not a measurement, of Llama 3.2 1B in BF16 on one H100 SXM
model:
  parameters: 1_240_000_000
  layers: 16
  hidden_size: 2048
  kv_heads: 8
  head_size: 64
gpu:
  count: 1
  teraflops: 989
  bandwidth_gb_s: 3350
  memory_gb: 80
  compute_efficiency: 0.5
  bandwidth_efficiency: 0.8
step:
  overhead: 0.001
engine:
  request_overhead: 0.003
  max_model_len: 131072
  max_num_seqs: 1024
  max_num_batched_tokens: 8192
  prefix_cache: true
