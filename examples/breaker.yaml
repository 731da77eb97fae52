# Stops the run if ten requests in a row fail.
server: {type: sim}
load:
  stages: [{rate: 20, duration: 1}]
  circuit_breakers: [errors]
circuit_breakers:
  - name: errors
    metrics: {matches: ["@"], rules: [error]}
    triggers: [{type: consecutive, threshold: 10}]
