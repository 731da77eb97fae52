# The whole load, which any number of processes can share:
#   mpirun -n 3 inferometer -c examples/shards.yaml --shard auto --out reports-shards
server: {type: sim}
api: {streaming: true}
load:
  stages: [{rate: 60, duration: 1}]
  shard_join_timeout: 60
  shard_silence_timeout: 10
