# A measured stage, then a quiz. The simulator can only guess.
server: {type: sim}
api: {type: chat, streaming: true}
load:
  type: concurrent
  stages:
    - {concurrency_level: 4, num_requests: 8}
accuracy:
  datasets:
    - path: examples/data/quiz.csv
      ground_truth: answer
      extractor: abcd
      repeats: 2
      max_tokens: 16
      extra_body: {guided_choice: [A, B, C, D]}
