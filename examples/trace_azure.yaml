# An Azure trace's times and lengths, twice as fast.
server: {type: sim}
api: {streaming: true}
load:
  type: trace_replay
  trace: {file: examples/data/azure.csv, speed: 2}
