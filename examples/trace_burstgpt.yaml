# A minute of BurstGPT in a second. Its failed request is left out.
server: {type: sim}
api: {streaming: true}
load:
  type: trace_replay
  trace: {file: examples/data/burstgpt.csv, duration: 60, speed: 60}
