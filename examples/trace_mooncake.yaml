# Prompts share the blocks whose hash ids are equal.
server: {type: sim}
api: {streaming: true}
load:
  type: trace_replay
  trace: {file: examples/data/mooncake.jsonl}
