version: 1
source: An estimate from data sheets, not a measurement, of Llama 3.2 3B in BF16 on one L40S
model:
  parameters: 3_210_000_000
  layers: 28
  hidden_size: 3072
  kv_heads: 8
  head_size: 128
gpu:
  count: 1
  teraflops: 362
  bandwidth_gb_s: 864
  memory_gb: 48
  compute_efficiency: 0.5
  bandwidth_efficiency: 0.8
step:
  overhead: 0.001
engine:
  request_overhead: 0.003
  max_model_len: 131072
  max_num_seqs: 256
  max_num_batched_tokens: 2048
  prefix_cache: true
