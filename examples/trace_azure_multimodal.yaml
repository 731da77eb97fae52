# On chat, each request has as many generated images as its row says. The simulator takes no images, so this
# sends the text alone and warns of that. Add `--api.type chat` to `inferometer plan` to see them.
server: {type: sim}
api: {streaming: true}
load:
  type: trace_replay
  trace: {file: examples/data/azure_multimodal.csv}
