# Each request has as many generated images as its row says.
server: {type: sim}
api: {type: chat, streaming: true}
load:
  type: trace_replay
  trace: {file: examples/data/azure_multimodal.csv}
