# English prose of exact lengths. Add `corpus_file_path` to cut it from a text of your own.
server: {type: sim}
api: {type: chat, streaming: true}
data:
  type: synthetic
  input_distribution: {type: normal, min: 64, max: 2048, mean: 512, std_dev: 200}
  output_distribution: {type: fixed, mean: 16}
load:
  stages: [{rate: 20, duration: 1}]
