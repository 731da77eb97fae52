# A log with column names of its own.
server: {type: sim}
api: {streaming: true}
load:
  type: trace_replay
  trace:
    file: examples/data/gateway.csv
    columns: {timestamp: received, input_length: sent_tokens, output_length: got_tokens}
    time_unit: ms
