# helm install nightly deploy/helm -f deploy/helm-values.yaml
shards: 4
job:
  image: {repository: registry.example.com/inferometer}
  serviceAccountName: benchmarks
  resources:
    requests: {cpu: "2", memory: 2Gi}
token:
  hfSecret: {name: hugging-face, key: token}
config:
  server:
    base_url: http://vllm:8000
  api:
    streaming: true
  data:
    type: random
    input_distribution: {type: fixed, mean: 1024}
    output_distribution: {type: fixed, mean: 256}
  load:
    type: poisson
    stages:
      - {rate: 200, duration: 120}
      - {rate: 400, duration: 120}
  storage:
    google_cloud_storage:
      bucket_name: benchmarks
      path: nightly/{timestamp}
