# Trace replay: sends each row of a request log at its own time, with generated
# text of its lengths. The log needs no prompts.
server:
  base_url: http://localhost:8000
load:
  type: trace_replay
  trace:
    # A sample of Azure's traffic. Name your own CSV, JSONL or Parquet file.
    file: builtin:azure-conv
    # If its columns are not recognized, say which is which:
    # columns: {timestamp: time, input_length: sent, output_length: received}
    # time_unit: ms
    speed: 1  # 2 sends the same requests in half the time.
    duration: 1m  # How much of the log to replay. Remove it for all.
report:
  title: Trace replay
  log_blocks: false  # True also prints the JSON that inference-perf logs.
